//! Delivers what producers have left in a spool.

use std::thread;
use std::time::{Duration, Instant};

use porthole_core::{Backoff, Pace, Shipment};

use super::finish::Patience;
use super::{Account, Shared, Uplink, remote};
use crate::spool::Stored;
use crate::{Address, ConnectError, Spool};

/// How many activities are on their way at once.
const BATCH: usize = 64;
const PACE: Pace = Pace { flush_ms: 0, max_frame_bytes: Spool::READ_BYTES };
const RETRY: Backoff = Backoff::new(100, 5_000);
/// A courier gives up after this long. The next job for the same server starts another.
const LIFE: Duration = Duration::from_secs(24 * 3600);
const PATIENCE: Patience = Patience { stall: Duration::from_secs(30), longest: LIFE };

impl Spool {
    /// Is the courier: delivers all that waits, oldest first, unless another process is doing so.
    ///
    /// It outwaits a server that does not answer, and one on another machine that cannot be reached.
    /// It does not wait for the workspace's own to start, since that then collects its spool itself.
    pub fn carry(&self, locate: impl Fn() -> Result<Address, ConnectError>) {
        let (began, mut backoff, mut seat) = (Instant::now(), RETRY, None);
        // Looked at again after letting go, since a producer that found it taken started nobody.
        while !self.waiting().is_empty() {
            let Some(_charge) = self.take_charge() else { return };
            while let Err(fault) = self.deliver_all(&locate) {
                self.set_fault(Some(&fault));
                let may_pass = match fault {
                    ConnectError::Unreachable { .. } => self.is_remote(),
                    fault => fault == ConnectError::Stalled,
                };
                seat = seat.or_else(|| self.take_seat());
                if !may_pass || seat.is_none() || began.elapsed() > LIFE {
                    return;
                }
                thread::sleep(Duration::from_millis(backoff.next_ms(fastrand::f64())));
            }
            self.set_fault(None);
        }
    }

    fn deliver_all(
        &self,
        locate: impl Fn() -> Result<Address, ConnectError>,
    ) -> Result<(), ConnectError> {
        let mut waiting = self.waiting().into_iter().peekable();
        while waiting.peek().is_some() {
            self.deliver(waiting.by_ref().take(BATCH).collect(), locate()?)?;
        }
        Ok(())
    }

    fn deliver(&self, batch: Vec<Stored>, address: Address) -> Result<(), ConnectError> {
        let ship = move |shared: &Shared| remote::run(shared, &|| Ok(address.clone()));
        let uplink = Uplink::start_with(Some(self.clone()), ship);
        let mut state = uplink.shared.state.lock();
        let mut keys = Vec::new();
        for stored in batch {
            let shipment = Shipment::resuming(Box::new(stored), PACE);
            keys.push(shipment.key().to_owned());
            let account = Account { spooled: Some(u64::MAX), ..Account::default() };
            state.ledger.insert(shipment.key().to_owned(), account);
            state.arrivals.push(shipment);
        }
        uplink.hurry(&mut state);
        uplink.wait(&mut state, Instant::now(), PATIENCE);
        let fault = state.fault.take().unwrap_or(ConnectError::Stalled);
        drop(state);
        if keys.iter().any(|key| self.holds(key)) { Err(fault) } else { Ok(()) }
    }
}
