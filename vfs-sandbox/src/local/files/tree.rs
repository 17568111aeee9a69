//! Removing, copying and probing whole trees, never through a symlink.

use std::ffi::{CStr, CString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use rustix::fs::{AtFlags, Dir, FileType, Gid, Mode, OFlags, Stat, Uid};
use rustix::io::Errno;
use rustix::path::Arg;

use super::{file_type, look, open_directory, open_file};

/// Each level takes a descriptor and a stack frame.
const DEEPEST: usize = 256;

/// Removes whatever is there.
pub(super) fn remove(parent: &OwnedFd, name: &str) -> io::Result<()> {
    remove_at(parent, &CString::new(name)?, 0)
}

fn remove_at(parent: &OwnedFd, name: &CStr, depth: usize) -> io::Result<()> {
    if file_type(&look(parent, name)?) != FileType::Directory {
        return Ok(rustix::fs::unlinkat(parent, name, AtFlags::empty())?);
    }
    let directory = open_directory(parent, name)?;
    for child in names(&directory, depth)? {
        remove_at(&directory, &child, depth + 1)?;
    }
    Ok(rustix::fs::unlinkat(parent, name, AtFlags::REMOVEDIR)?)
}

/// Removes a directory and those below it, as far as they are empty.
pub(super) fn remove_empty(parent: &OwnedFd, name: &str) -> io::Result<()> {
    remove_empty_at(parent, &CString::new(name)?, 0)
}

fn remove_empty_at(parent: &OwnedFd, name: &CStr, depth: usize) -> io::Result<()> {
    let Some(directory) = open_if_directory(parent, name)? else { return Ok(()) };
    for child in names(&directory, depth)? {
        remove_empty_at(&directory, &child, depth + 1)?;
    }
    match rustix::fs::unlinkat(parent, name, AtFlags::REMOVEDIR) {
        Err(Errno::NOTEMPTY | Errno::EXIST) => Ok(()),
        removed => Ok(removed?),
    }
}

/// Whether anything but directories lies below a directory.
pub(in crate::local) fn holds_files(directory: &OwnedFd, depth: usize) -> io::Result<bool> {
    for child in names(directory, depth)? {
        match open_if_directory(directory, &child)? {
            Some(child) if !holds_files(&child, depth + 1)? => {}
            _ => return Ok(true),
        }
    }
    Ok(false)
}

/// Copies whatever is there to a new name, with its permissions and its time of change.
pub(super) fn copy(from: &OwnedFd, name: &str, to: &OwnedFd, new_name: &str) -> io::Result<()> {
    copy_at(from, &CString::new(name)?, to, &CString::new(new_name)?, 0)
}

fn copy_at(
    from: &OwnedFd,
    name: &CStr,
    to: &OwnedFd,
    new_name: &CStr,
    depth: usize,
) -> io::Result<()> {
    let stat = look(from, name)?;
    let (source, copy) = match file_type(&stat) {
        FileType::Symlink => {
            let target = rustix::fs::readlinkat(from, name, Vec::new())?;
            return Ok(rustix::fs::symlinkat(&target, to, new_name)?);
        }
        FileType::RegularFile => {
            let mut source = open_file(from, name)?;
            let mut copy = create_file(to, new_name, Mode::RUSR | Mode::WUSR)?;
            io::copy(&mut source, &mut copy)?;
            (source, copy)
        }
        FileType::Directory => {
            rustix::fs::mkdirat(to, new_name, Mode::RWXU)?;
            let (source, copy) = (open_directory(from, name)?, open_directory(to, new_name)?);
            for child in names(&source, depth)? {
                copy_at(&source, &child, &copy, &child, depth + 1)?;
            }
            (source.into(), copy.into())
        }
        _ => return Err(io::Error::other("a pipe, a socket or a device cannot be moved there")),
    };
    copy.set_modified(source.metadata()?.modified()?)?;
    inherit(&copy, &stat, Mode::from_raw_mode(stat.st_mode & 0o777))
}

pub(super) fn create_file(parent: &OwnedFd, name: impl Arg, mode: Mode) -> io::Result<File> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(parent, name, flags, mode)?.into())
}

/// Gives a new file these permissions, and as much of an old one's ownership as this user may.
pub(super) fn inherit(file: impl AsFd, old: &Stat, mode: Mode) -> io::Result<()> {
    let (owner, group) = (Some(Uid::from_raw(old.st_uid)), Some(Gid::from_raw(old.st_gid)));
    let _ =
        rustix::fs::fchown(&file, owner, group).or_else(|_| rustix::fs::fchown(&file, None, group));
    Ok(rustix::fs::fchmod(&file, mode)?)
}

fn open_if_directory(parent: &OwnedFd, name: &CStr) -> io::Result<Option<OwnedFd>> {
    match open_directory(parent, name) {
        Err(Errno::NOTDIR | Errno::LOOP) => Ok(None),
        opened => Ok(Some(opened?)),
    }
}

fn names(directory: &OwnedFd, depth: usize) -> io::Result<Vec<CString>> {
    if depth > DEEPEST {
        return Err(io::Error::other(format!("it is more than {DEEPEST} folders deep")));
    }
    let mut names = Vec::new();
    for entry in Dir::read_from(directory)? {
        names.push(entry?.file_name().to_owned());
    }
    names.retain(|name| !is_self_or_parent(name));
    Ok(names)
}

pub(super) fn is_self_or_parent(name: &CStr) -> bool {
    name == c"." || name == c".."
}
