//! Finds the processes that a command started, including those that left its process group.

use std::collections::HashSet;

pub struct ProcessEntry {
    pub id: i32,
    parent_id: i32,
    pub group_id: i32,
    /// Whether its environment has the run's marker, which outlives the link to an exited parent.
    is_marked: bool,
}

/// The live processes that descend from `root_id`, or whose environment has the entry `marker`.
pub fn find_descendants(root_id: Option<i32>, marker: &str) -> Vec<ProcessEntry> {
    let (mut remaining, mut found) = (list_processes(marker), Vec::new());
    let mut ids = HashSet::<i32>::from_iter(root_id);
    loop {
        let previous_count = found.len();
        found.extend(remaining.extract_if(.., |process| {
            process.is_marked || ids.contains(&process.id) || ids.contains(&process.parent_id)
        }));
        if found.len() == previous_count {
            return found;
        }
        ids.extend(found[previous_count..].iter().map(|process| process.id));
    }
}

/// Parses the state, the parent's ID and the group's ID from `fields`. Returns `None` for a zombie.
fn parse_entry(id: &str, fields: &str, is_marked: bool) -> Option<ProcessEntry> {
    let [state, parent_id, group_id, ..] = Vec::from_iter(fields.split_whitespace())[..] else { return None };
    let (id, parent_id, group_id) = (id.parse().ok()?, parent_id.parse().ok()?, group_id.parse().ok()?);
    (!state.starts_with('Z')).then_some(ProcessEntry { id, parent_id, group_id, is_marked })
}

#[cfg(target_os = "linux")]
fn list_processes(marker: &str) -> Vec<ProcessEntry> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    Vec::from_iter(entries.filter_map(|entry| {
        let status = std::fs::read(entry.path().join("stat")).ok()?;
        let environment = std::fs::read(entry.path().join("environ")).unwrap_or_default();
        let is_marked = environment.split(|&byte| byte == 0).any(|variable| variable == marker.as_bytes());
        // The program's name is in parentheses, and may contain any character.
        parse_entry(
            entry.file_name().to_str()?,
            String::from_utf8_lossy(&status).rsplit_once(')')?.1,
            is_marked,
        )
    }))
}

#[cfg(not(target_os = "linux"))]
fn list_processes(_marker: &str) -> Vec<ProcessEntry> {
    let columns = ["pid=", "stat=", "ppid=", "pgid="].into_iter().flat_map(|column| ["-o", column]);
    let output = std::process::Command::new("ps").arg("-A").args(columns).output();
    let listing = output.map(|output| output.stdout).unwrap_or_default();
    Vec::from_iter(String::from_utf8_lossy(&listing).lines().filter_map(|line| {
        let (id, fields) = line.trim_start().split_once(' ')?;
        parse_entry(id, fields, false)
    }))
}
