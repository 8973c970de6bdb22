//! The server's JSON, parsed by the browser and read into Rust types.
//!
//! serde-wasm-bindgen and serde_json would each add 20 kB or more to the download, for a visitor of
//! every struct's field names and for the numbers in their error messages. This looks each field up
//! by name, and hands them to serde in order, so no type read here may have a serde alias. A field
//! that the server leaves out is empty: `None`, false, zero, or of no length.

use std::fmt::{self, Display};

use js_sys::{Array, JSON, Reflect};
use porthole_core::frames::Json;
use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, Expected, IntoDeserializer, SeqAccess,
    Unexpected, Visitor,
};
use wasm_bindgen::prelude::*;

#[derive(Clone)]
pub struct Parsed(JsValue);

impl Parsed {
    pub fn new(text: &str) -> Result<Self, String> {
        JSON::parse(text).map(Self).map_err(|_| "it is not JSON".to_owned())
    }

    fn is_absent(&self) -> bool {
        self.0.is_null_or_undefined()
    }

    fn text(&self) -> Result<String, Mismatch> {
        self.0.as_string().or(self.is_absent().then(String::new)).ok_or(Mismatch)
    }

    fn number(&self) -> Result<f64, Mismatch> {
        self.0.as_f64().or(self.is_absent().then_some(0.0)).ok_or(Mismatch)
    }

    fn count(&self) -> Result<u64, Mismatch> {
        let number = self.number()?;
        Some(number as u64).filter(|count| *count as f64 == number).ok_or(Mismatch)
    }

    fn items(self) -> Result<Parts, Mismatch> {
        match self.0.dyn_ref::<Array>() {
            Some(array) => Ok(Parts::of(array.iter().map(Self))),
            None => self.is_absent().then(Parts::default).ok_or(Mismatch),
        }
    }

    fn fields(self, names: &[&str]) -> Result<Parts, Mismatch> {
        let fields = || Parts::of(names.iter().map(|name| self.field(name)));
        (self.0.is_object() || self.is_absent()).then(fields).ok_or(Mismatch)
    }
}

impl Json for Parsed {
    fn field(&self, name: &str) -> Self {
        let object = Some(&self.0).filter(|value| value.is_object());
        Self(object.and_then(|it| Reflect::get(it, &name.into()).ok()).unwrap_or_default())
    }

    fn read<T: DeserializeOwned>(self) -> Result<T, String> {
        T::deserialize(self).map_err(|mismatch| mismatch.to_string())
    }
}

/// The items of an array, or the fields of a struct.
#[derive(Default)]
struct Parts(std::vec::IntoIter<Parsed>);

impl Parts {
    fn of(parts: impl Iterator<Item = Parsed>) -> Self {
        Self(Vec::from_iter(parts).into_iter())
    }
}

impl<'de> SeqAccess<'de> for Parts {
    type Error = Mismatch;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Mismatch> {
        self.0.next().map(|part| seed.deserialize(part)).transpose()
    }
}

/// Each of these methods reads the value with `$read`, and gives it to the visitor's `$visit`.
macro_rules! read_as {
    ($($($method:ident)+: $read:ident => $visit:ident;)+) => {$($(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
            visitor.$visit(self.$read()?)
        }
    )+)+};
}

impl<'de> Deserializer<'de> for Parsed {
    type Error = Mismatch;

    read_as! {
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64: count => visit_u64;
        deserialize_f64: number => visit_f64;
        deserialize_char deserialize_str deserialize_string: text => visit_string;
        deserialize_seq: items => visit_seq;
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_bool(self.0.is_truthy())
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        if self.is_absent() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        _: usize,
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        names: &[&str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        visitor.visit_seq(self.fields(names)?)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        visitor.visit_enum(self.text()?.as_str().into_deserializer())
    }

    /// No type that a viewer reads has any of the other shapes.
    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Mismatch> {
        Err(Mismatch)
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 f32 bytes byte_buf unit unit_struct newtype_struct tuple_struct map
        identifier ignored_any
    }
}

#[derive(Debug)]
pub struct Mismatch;

impl Display for Mismatch {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("it has not the shape that this version expects")
    }
}

impl std::error::Error for Mismatch {}

/// The defaults would link the code that words each cause.
impl de::Error for Mismatch {
    fn custom<T>(_: T) -> Self {
        Self
    }

    fn invalid_type(_: Unexpected, _: &dyn Expected) -> Self {
        Self
    }

    fn invalid_value(_: Unexpected, _: &dyn Expected) -> Self {
        Self
    }

    fn invalid_length(_: usize, _: &dyn Expected) -> Self {
        Self
    }

    fn unknown_variant(_: &str, _: &[&str]) -> Self {
        Self
    }
}
