//! The model file of a first-order program. It has no schema, so it is not a [`Model`](super::Model).

use std::path::Path;

use super::file::{ModelBody, format_body, parse_body};
use crate::induce::Program;
use crate::{Error, Result};

impl Program {
    /// Reads a model file. The result is `None` if it holds a model of a table.
    pub fn read(path: impl AsRef<Path>) -> Result<Option<Self>> {
        let path = path.as_ref();
        let bytes = std::fs::read(path).map_err(|cause| Error::io("read", path, &cause))?;
        Self::from_json(bytes).map_err(|error| error.at(path.display()))
    }

    /// Like [`Self::read`], from the contents of the file.
    pub fn from_json(json: impl AsRef<[u8]>) -> Result<Option<Self>> {
        let ModelBody::Program(program) = parse_body(json.as_ref())? else { return Ok(None) };
        program.parse().map(|_| Some(program))
    }

    /// Serialises the program in the model file format.
    pub fn to_json(&self) -> String {
        format_body(2, ModelBody::Program(self.clone()))
    }

    /// Writes a model file, atomically replacing any file at `path`.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        crate::files::write_atomically(path.as_ref(), self.to_json().as_bytes())
    }
}
