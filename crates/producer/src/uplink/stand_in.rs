//! An uplink as the server of a producer in another process, which so gets the use of the spool.

use std::collections::HashMap;
use std::io;
use std::os::unix::net::UnixStream;

use porthole_core::frames::produce::{ProducerMessage, Receipt};
use porthole_core::frames::v2::{Dated, Message as _};
use porthole_core::frames::{Fault, to_json};
use porthole_core::{Caller, Handle, Host, Opener, Registry, TimeMark};
use tungstenite::Message;

use super::Uplink;
use crate::SystemHost;

impl Uplink {
    /// Speaks the protocol of `/api/produce` on `socket`, until that closes.
    pub(crate) fn stand_in(&self, socket: UnixStream) -> io::Result<()> {
        let mut socket = tungstenite::accept(socket).map_err(io::Error::other)?;
        let mut open = HashMap::new();
        while let Ok(message) = socket.read() {
            let dated = match message {
                Message::Text(text) => Dated::read(&text)?,
                Message::Binary(bytes) => {
                    Some(Dated::from_binary(&bytes).map_err(io::Error::other)?)
                }
                _ => None,
            };
            let Some(Dated { message, .. }) = dated else { continue };
            let stream_id = message.stream_id().unwrap_or_default().to_owned();
            let receipt = self.take(message, &mut open);
            if let Some(receipt) =
                receipt.unwrap_or_else(|error| Some(Receipt::Error { stream_id, error }))
            {
                // A producer that has exited takes no receipt, but what it sent is still read.
                let _ = socket.send(Message::text(to_json(&receipt)));
            }
        }
        Ok(())
    }

    fn take(
        &self,
        message: ProducerMessage,
        open: &mut HashMap<String, Handle>,
    ) -> Result<Option<Receipt>, Fault> {
        if let ProducerMessage::Open { stream_id, activity } = message {
            let activity = self.open(*activity)?;
            let row = self.registry.get(activity.key(), &Caller::Everyone)?;
            open.insert(stream_id.clone(), activity);
            return Ok(Some(Receipt::Opened {
                stream_id,
                id: row.id,
                key: row.key,
                total: row.output_total,
            }));
        }
        let Some(activity) = message.stream_id().and_then(|id| open.get(id)) else {
            return Ok(None);
        };
        if let ProducerMessage::Output { chunks, .. } = &message
            && let Some(first) = chunks.first()
        {
            activity.note_times(&[TimeMark { offset: first.at, at: SystemHost.now() }]);
        }
        let receipt = message.apply(&**activity)?;
        match &receipt {
            Some(Receipt::Ack { next, .. }) => self.wait_for_spool(activity.key(), *next),
            Some(Receipt::Ended { stream_id }) => drop(open.remove(stream_id)),
            _ => {}
        }
        Ok(receipt)
    }
}
