//! The stand-in for a program that runs with no registry.

use std::ops::Range;
use std::task::Waker;

use super::{
    Caller, ChangedListener, Handle, Opener, OutputListener, Owner, Registry, Scope, Subscription,
};
use crate::{OpenSpec, Read, RegistryError, Row, Session, Source};

/// Lists nothing and refuses everything else.
#[derive(Clone, Copy, Debug, Default)]
pub struct NoRegistry;

impl Opener for NoRegistry {
    fn open(&self, _: OpenSpec) -> Result<Handle, RegistryError> {
        Err(RegistryError::NoRegistry)
    }
}

impl Registry for NoRegistry {
    fn get(&self, _: &str, _: &Caller) -> Result<Row, RegistryError> {
        Err(RegistryError::NoRegistry)
    }

    fn list(&self, _: &Caller) -> Vec<Row> {
        Vec::new()
    }

    fn group(&self, _: Option<&str>) -> Vec<Row> {
        Vec::new()
    }

    fn read(&self, _: &str, _: Range<u64>, _: &Caller) -> Result<Read, RegistryError> {
        Err(RegistryError::NoRegistry)
    }

    fn attach(&self, _: &str, _: &Caller, _: Waker) -> Result<Box<dyn Source>, RegistryError> {
        Err(RegistryError::NoRegistry)
    }

    fn handle(&self, _: &str, _: &Caller) -> Result<Handle, RegistryError> {
        Err(RegistryError::NoRegistry)
    }

    fn add_owner(&self, _: &str, _: &Scope) -> Result<Owner, RegistryError> {
        Err(RegistryError::NoRegistry)
    }

    fn sessions(&self, _: &Caller) -> Vec<Session> {
        Vec::new()
    }

    fn set_title(&self, _: &str, _: &str) -> Result<(), RegistryError> {
        Err(RegistryError::NoRegistry)
    }

    fn dispose_owner(&self, _: &str) -> bool {
        false
    }

    fn dispose(&self) {}

    fn on_changed(&self, _: &Scope, _: ChangedListener) -> Subscription {
        Subscription::none()
    }

    fn on_output(&self, _: &Scope, _: OutputListener) -> Subscription {
        Subscription::none()
    }

    fn tick(&self) {}
}
