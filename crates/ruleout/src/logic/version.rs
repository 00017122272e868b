//! Version numbers as ordered values.

/// A version, in version order: 3.9 comes before 3.10, and 3.10-rc1 between them.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version {
    /// Without trailing zeros, so that 2.0 equals 2.0.0.
    numbers: Vec<u64>,
    stage: ReleaseStage,
    /// The text after the numbers, as (word, number) pairs.
    suffix: Vec<(String, u64)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ReleaseStage {
    Development,
    Preview,
    Release,
    Patched,
}

impl Version {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = text.strip_prefix(['v', 'V']).unwrap_or(text);
        let end = text
            .find(|character: char| !character.is_ascii_digit() && character != '.')
            .unwrap_or(text.len());
        let (numeric_part, mut rest) = text.split_at(end);
        let numeric_part = if rest.is_empty() {
            numeric_part
        } else {
            numeric_part.strip_suffix('.').unwrap_or(numeric_part)
        };
        let mut numbers: Vec<u64> =
            numeric_part.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
        if !rest.is_empty() && numbers.len() < 2
            || !rest.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-+._~".contains(&byte))
        {
            return None;
        }
        while numbers.pop_if(|last| *last == 0).is_some() {}
        let mut suffix = Vec::new();
        while !rest.is_empty() {
            let (word, digits) =
                rest.split_at(rest.find(|character: char| character.is_ascii_digit()).unwrap_or(rest.len()));
            rest = digits.trim_start_matches(|character: char| character.is_ascii_digit());
            let number =
                if digits.is_empty() { 0 } else { digits[..digits.len() - rest.len()].parse().ok()? };
            suffix.push((word.trim_matches(['-', '.', '_']).to_lowercase(), number));
        }
        let stage = match suffix.first().map(|(word, number)| (word.as_str(), *number)) {
            None => ReleaseStage::Release,
            Some(("dev" | "snapshot" | "nightly", _)) => ReleaseStage::Development,
            // A bare letter, as in 1.1.1a, is a patch.
            Some(("alpha" | "beta" | "rc" | "pre" | "preview", _) | ("a" | "b", 1..)) => {
                ReleaseStage::Preview
            }
            Some(_) => ReleaseStage::Patched,
        };
        Some(Self { numbers, stage, suffix })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sorts_in_version_order() {
        let ascending = [
            "3",
            "3.1",
            "v3.9",
            "3.10.dev1",
            "3.10a1",
            "3.10-rc2",
            "3.10-rc.10",
            "3.10",
            "3.10-1",
            "3.10.1",
            "3.10.1a",
            "10.0",
        ];
        let versions: Vec<Version> = ascending.iter().map(|text| Version::parse(text).unwrap()).collect();
        assert!(versions.is_sorted_by(|left, right| left < right));
        assert_eq!(Version::parse("2.0.0"), Version::parse("2"));
        for text in ["", "v", "1..2", "1.", "5more", "1.2 beta", "-1.2"] {
            assert_eq!(Version::parse(text), None, "{text}");
        }
    }
}
