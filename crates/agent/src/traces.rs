//! What a workspace holds of deleted work beside its store and its journal.

use std::path::Path;
use std::{fs, io};

use porthole_core::Deletion;
use porthole_eventlog::{During, Journal, Result};
use porthole_producer::Spool;

use crate::sessions;
use crate::turns::Shelf;

/// Erases it from the spool, from the shelf and from its agent's session. It may be repeated.
pub fn erase(journal: &Journal, deletion: &Deletion) -> Result<()> {
    Spool::own(journal.root()).erase(deletion).during("erase from the spool of", journal.root())?;
    let Some(session) = &deletion.session else { return Ok(()) };
    let shelf = Shelf::of(journal, session);
    if deletion.whole_session().is_some() {
        // An agent that goes on is then taken up as one that was watched from half-way.
        let file = sessions::path(journal, session);
        unless_missing(fs::remove_file(&file), &file)?;
        return unless_missing(fs::remove_dir_all(shelf.folder()), shelf.folder());
    }
    deletion.activities.iter().for_each(|key| shelf.remove(key));
    match deletion.call.as_ref().filter(|_| sessions::exists(journal, session)) {
        Some(call) => {
            sessions::update(journal, session, |it| it.file.conversation.forget_words_of(call))
        }
        None => Ok(()),
    }
}

fn unless_missing(removed: io::Result<()>, path: &Path) -> Result<()> {
    removed
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
        .during("remove", path)
}
