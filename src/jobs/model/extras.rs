//! The fields of a one-shot that only its body reads.
//!
//! Stores carry them undecoded in one column, so a new field needs no migration and no SQL. It takes
//! a [`Tag`], a setter on `OneShot` and a getter on `Run`.
//!
//! Each field has its tag, the length of its value in four bytes with the lowest first, and the value.
//! So SQL can add a field by appending its bytes.
//!
//! The fields follow a zero byte, which readers pass over. The database clears a row's extras when
//! its payload is written and they stay the same, since the writer then knew nothing of them. When we
//! replace a one-shot with the same fields, our statement drops that byte so that they differ.

use std::sync::Arc;

/// Names a field. A number is never used again, and a reader passes over those that it does not know.
pub(crate) type Tag = u8;

const PADDING: Tag = 0;

/// The default has no fields, and is stored as null.
#[derive(Clone, Debug, Default)]
pub(crate) struct Extras(pub Option<Arc<[u8]>>);

impl Extras {
    pub fn of<'a>(fields: impl IntoIterator<Item = (Tag, &'a [u8])>) -> Self {
        let mut bytes = Vec::new();
        for (tag, value) in fields {
            if bytes.is_empty() {
                bytes.push(PADDING);
            }
            bytes.push(tag);
            bytes.extend((value.len() as u32).to_le_bytes());
            bytes.extend(value);
        }
        Self((!bytes.is_empty()).then(|| bytes.into()))
    }

    /// The values that have this tag, in order. It stops at bytes that are not a field.
    pub fn values(&self, wanted: Tag) -> impl Iterator<Item = &[u8]> {
        let mut rest = self.0.as_deref().unwrap_or_default();
        std::iter::from_fn(move || {
            loop {
                let (&tag, after_tag) =
                    rest.strip_prefix(&[PADDING]).unwrap_or(rest).split_first()?;
                let (length, after_length) = after_tag.split_first_chunk()?;
                let value;
                (value, rest) =
                    after_length.split_at_checked(u32::from_le_bytes(*length) as usize)?;
                if tag == wanted {
                    return Some(value);
                }
            }
        })
    }

    pub fn size(&self) -> usize {
        self.0.as_ref().map_or(0, |bytes| bytes.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(extras: &Extras, tag: Tag) -> Vec<&[u8]> {
        extras.values(tag).collect()
    }

    #[test]
    fn each_tag_gives_its_own_values() {
        let extras = Extras::of([(1, &b"a"[..]), (200, b"unknown"), (1, b""), (2, b"bc")]);
        assert_eq!(values(&extras, 1), [&b"a"[..], b""]);
        assert_eq!(values(&extras, 2), [b"bc"]);
        assert!(values(&extras, 3).is_empty());
    }

    #[test]
    fn no_fields_take_no_bytes() {
        assert!(Extras::of([]).0.is_none());
    }

    #[test]
    fn damaged_bytes_give_only_the_fields_that_are_whole() {
        let whole = Extras::of([(1, &b"abc"[..]), (1, b"def")]).0.unwrap();
        for length in 0..whole.len() {
            let cut = Extras(Some(whole[..length].into()));
            assert_eq!(values(&cut, 1).len(), usize::from(length >= 9), "{length}");
        }
    }
}
