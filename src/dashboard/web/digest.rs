//! Hashes that are the same in every replica.

use sha2::{Digest, Sha256};

/// In hexadecimal. Each `purpose` gives unrelated digests of the same content.
pub(crate) fn digest(purpose: &str, content: impl AsRef<[u8]>) -> String {
    let hasher = Sha256::new_with_prefix(format!("punctual dashboard {purpose}\0"));
    hasher.chain_update(content).finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Stands for a stored value in a form, so that saving can tell whether it has changed since.
pub(crate) fn version_of(value: impl AsRef<[u8]>) -> String {
    digest("version", value)
}
