//! Takes a reply apart. Nothing in one is trusted.

use std::str::FromStr;

use bytes::{Buf, Bytes};
use memchr::memmem;
use uuid::Uuid;
use vfs_core::sandbox::SandboxError;
use vfs_core::{Digest, VPath};

/// How much a reply may hold besides its data: a login banner, paths, an error message.
pub(super) const MAX_NOISE: usize = 64 << 10;

pub(super) fn nonsense() -> SandboxError {
    SandboxError::Lost("its reply was malformed or too long".to_owned())
}

/// Far-side text, made short and safe to show.
pub(super) fn printable(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    text.trim().chars().take(600).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// The random words that delimit one reply, and that no file or output can therefore contain.
pub(super) struct Marks {
    pub(super) request: String,
    pub(super) secret: String,
}

impl Marks {
    pub(super) fn new() -> Self {
        let random = || Uuid::new_v4().simple().to_string();
        Self { request: random(), secret: random() }
    }

    /// Stands before a reply's body, before its exit status, and at its end.
    pub(super) fn boundary(&self) -> String {
        format!("{}{}", self.request, self.secret)
    }
}

/// What the far side says of itself in every reply.
#[derive(Clone)]
pub(super) struct FarSide {
    pub(super) instance: String,
    /// The folder in which it keeps jobs and caches.
    pub(super) state: VPath,
}

/// The unread part of a reply.
pub(super) struct Reply {
    rest: Bytes,
    divider: String,
}

impl Reply {
    /// Unframes a reply. One whose function failed is an error, with what that said.
    pub(super) fn open(bytes: Bytes, marks: &Marks) -> Result<(FarSide, Self), SandboxError> {
        let mut frame = Self { rest: bytes, divider: marks.boundary() };
        let (_banner, rest) = (frame.blob()?, frame.blob()?);
        let (status, complaint) = (frame.parse::<u16>()?, printable(&frame.blob()?));
        match status {
            0 => {}
            1..128 => return Err(SandboxError::Refused(complaint)),
            _ => return Err(SandboxError::Lost("its shell ended unexpectedly".to_owned())),
        }
        let mut reply = Self { rest, divider: marks.secret.repeat(2) };
        let instance = format!("{:.16}", Digest::of(&reply.field()?));
        Ok((FarSide { instance, state: reply.parse()? }, reply))
    }

    /// Reads the word that says how a function fared, and turns any but `ok` into its error.
    pub(super) fn accept(mut self) -> Result<Self, SandboxError> {
        match &self.field()?[..] {
            b"ok" => Ok(self),
            verdict => Err(self.refusal(verdict)?),
        }
    }

    /// The error that `verdict` and the fields after it stand for.
    pub(super) fn refusal(mut self, verdict: &[u8]) -> Result<SandboxError, SandboxError> {
        Ok(match verdict {
            b"not-found" => SandboxError::NotFound,
            b"is-directory" => SandboxError::IsDirectory,
            b"not-directory" => SandboxError::NotDirectory(self.parse()?),
            b"changed" => SandboxError::Changed,
            b"symlink" => {
                let link = self.parse()?;
                let target = self.rest.strip_suffix(b"\n").ok_or_else(nonsense)?;
                SandboxError::Symlink { link, target: String::from_utf8_lossy(target).into_owned() }
            }
            b"refused" => SandboxError::Refused(printable(&self.rest)),
            b"lost" => SandboxError::Lost("the command's supervisor died".to_owned()),
            b"occupied" => {
                let prefix = printable(&self.field()?);
                SandboxError::Refused(format!(
                    "{prefix} is a mount, but the sandbox has files or a symbolic link in its way. \
                     Copy any files into the store with `vfs import DIR {prefix}` and remove them \
                     from the sandbox, or choose another prefix."
                ))
            }
            b"no-mount-point" => {
                let (prefix, user) = (printable(&self.field()?), printable(&self.field()?));
                SandboxError::Refused(format!(
                    "the sandbox's user ({user}) cannot create or write the mount point {prefix}. \
                     Prepare the image with `mkdir -p {prefix} && chown {user} {prefix}`."
                ))
            }
            _ => return Err(nonsense()),
        })
    }

    /// The bytes up to the next NUL.
    pub(super) fn field(&mut self) -> Result<Bytes, SandboxError> {
        self.take(memchr::memchr(0, &self.rest), 1)
    }

    pub(super) fn parse<T: FromStr>(&mut self) -> Result<T, SandboxError> {
        parse(&self.field()?)
    }

    /// The bytes up to the next divider.
    pub(super) fn blob(&mut self) -> Result<Bytes, SandboxError> {
        self.take(memmem::find(&self.rest, self.divider.as_bytes()), self.divider.len())
    }

    pub(super) fn rest(&self) -> &Bytes {
        &self.rest
    }

    fn take(&mut self, length: Option<usize>, end: usize) -> Result<Bytes, SandboxError> {
        let taken = self.rest.split_to(length.ok_or_else(nonsense)?);
        self.rest.advance(end);
        Ok(taken)
    }
}

pub(super) fn parse<T: FromStr>(bytes: &[u8]) -> Result<T, SandboxError> {
    str::from_utf8(bytes).ok().and_then(|text| text.parse().ok()).ok_or_else(nonsense)
}

/// The NUL-terminated fields of a blob, without one that was cut short.
pub(super) fn fields(blob: &[u8]) -> impl Iterator<Item = &[u8]> {
    blob.split_inclusive(|&byte| byte == 0).filter_map(|field| field.strip_suffix(b"\0"))
}
