//! Puts any bytes on any backend, without the tools.

use vfs_core::operator::Update;

use super::Folder;

impl Folder {
    pub(crate) async fn put<N: AsRef<str>, B: AsRef<[u8]>>(
        &self,
        files: impl IntoIterator<Item = (N, B)>,
    ) {
        if self.root != "/workspace" {
            let put = |(name, bytes): (N, B)| {
                Update::put(self.path(name.as_ref()), bytes.as_ref().to_vec())
            };
            let updates: Vec<_> = files.into_iter().map(put).collect();
            self.session.operator().commit(updates).await.unwrap();
            return;
        }
        for (name, bytes) in files {
            let path = self.world.workspace().join(name.as_ref());
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, bytes).unwrap();
        }
    }

    /// The bytes of a file, got without the tools.
    pub(crate) async fn bytes(&self, name: &str) -> Vec<u8> {
        if self.root == "/workspace" {
            return std::fs::read(self.world.workspace().join(name)).unwrap();
        }
        let file = self.session.operator().cat(&self.path(name), Default::default()).await;
        file.unwrap().content.into()
    }
}

pub(crate) fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}
