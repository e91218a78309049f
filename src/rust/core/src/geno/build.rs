//! The build of the human genome that a file declares.

/// The words by which each is known, ending with the length of its first chromosome.
const NAMES: [(&str, &[&str]); 4] = [
    ("NCBI36", &["ncbi36", "hg18", "b36", "247249719"]),
    ("GRCh37", &["grch37", "hg19", "b37", "hs37", "hs37d5", "v37", "assembly19", "249250621"]),
    ("GRCh38", &["grch38", "hg38", "b38", "hs38", "hs38dh", "assembly38", "248956422"]),
    ("CHM13", &["chm13", "chm13v2", "248387328"]),
];
const DECLARATIONS: [&str; 7] = [
    "##reference",
    "##contig",
    "##assembly",
    "#!genome-",
    "##genome-build",
    "##description",
    "track",
];

/// Those that a file mentions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Builds([bool; NAMES.len()]);

impl Builds {
    /// Takes in a line of a header, if it is of a kind that declares the build.
    pub fn read_line(&mut self, line: &str) {
        if DECLARATIONS.iter().any(|start| line.starts_with(start)) {
            self.read_words(line);
        }
    }

    pub fn read_words(&mut self, text: &str) {
        for word in text.to_lowercase().split(|c: char| !c.is_ascii_alphanumeric()) {
            self.0
                .iter_mut()
                .zip(NAMES)
                .for_each(|(seen, (_, words))| *seen |= words.contains(&word));
        }
    }

    /// A file that was lifted over may mention two, and then declares neither.
    pub fn declared(self) -> Option<&'static str> {
        let mut seen = NAMES.iter().zip(self.0).filter(|(_, seen)| *seen).map(|(build, _)| build.0);
        seen.next().filter(|_| seen.next().is_none())
    }
}
