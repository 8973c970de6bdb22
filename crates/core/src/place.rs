//! Where work is done.

use serde::{Deserialize, Serialize};

use crate::RegistryError;
use crate::events::first_chars;
use crate::limits::{MAX_DETAIL_BYTES, check_length};

const PART_CHARS: usize = 80;

/// A folder on a machine, and the checkout that it is in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    /// The machine's name.
    pub host: String,
    /// The working folder.
    pub folder: String,
    /// The repository's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    /// The branch, or the start of the commit if there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
}

impl Place {
    /// `repository · branch · host`. Outside a repository, the folder's name comes first.
    pub fn title(&self) -> String {
        let folder = self.folder.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let parts = [
            self.repository.as_deref().unwrap_or(folder),
            self.branch.as_deref().unwrap_or_default(),
            &self.host,
        ];
        let parts = parts.into_iter().filter(|part| !part.is_empty());
        parts.map(|part| first_chars(part, PART_CHARS)).collect::<Vec<_>>().join(" · ")
    }

    /// The same place, with each of its texts changed.
    pub fn map(self, change: impl Fn(&str) -> String) -> Self {
        let [repository, branch] =
            [self.repository, self.branch].map(|it| it.as_deref().map(&change));
        Self { host: change(&self.host), folder: change(&self.folder), repository, branch }
    }

    pub(crate) fn check(&self) -> Result<(), RegistryError> {
        let mut texts =
            [&self.host, &self.folder].into_iter().chain(&self.repository).chain(&self.branch);
        texts.try_for_each(|text| check_length("a part of a place", text, MAX_DETAIL_BYTES))
    }
}
