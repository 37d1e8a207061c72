//! What `denoise train` learns, and the file that holds it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use faer::Mat;
use realfft::num_complex::{Complex32, Complex64};
use sha2::{Digest, Sha256};

use super::Pair;
use super::covariance::Covariance;
use super::spectrum::BINS;

/// The most atoms that one dictionary may have.
pub const MAX_ATOMS: usize = 4000;
const FORMAT_VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 32 << 20;

/// The three dictionaries, with an atom of unit norm in each column, and the noise statistics.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(super) speech: Mat<Complex32>,
    pub(super) noise: Pair<Mat<Complex32>>,
    pub(super) noise_covariance: Vec<Covariance>,
}

impl Model {
    /// How its file begins.
    pub const MARK: &str = "windrig dictionary\n";

    /// The file's contents, which `docs/denoise.md` describes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = [Self::MARK.as_bytes(), &FORMAT_VERSION.to_le_bytes()].concat();
        for atoms in [&self.speech, &self.noise.acoustic, &self.noise.contact] {
            bytes.extend((atoms.ncols() as u32).to_le_bytes());
            let values = (0..atoms.ncols()).flat_map(|atom| atoms.col_as_slice(atom));
            bytes.extend(values.flat_map(|value| [value.re, value.im]).flat_map(f32::to_le_bytes));
        }
        for bin in &self.noise_covariance {
            bytes.extend(
                [bin.acoustic, bin.contact, bin.cross.re, bin.cross.im]
                    .into_iter()
                    .flat_map(f64::to_le_bytes),
            );
        }
        bytes.extend(Sha256::digest(&bytes));
        bytes
    }

    /// Reads a file that `denoise train` wrote.
    pub fn read(path: &Path) -> Result<Self> {
        let cannot_use = || format!("cannot use {} as a dictionary", path.display());
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes))
            .with_context(cannot_use)?;
        Self::from_bytes(&bytes, path).with_context(cannot_use)
    }

    fn from_bytes(bytes: &[u8], path: &Path) -> Result<Self> {
        let damaged =
            "it is damaged or cut short; copy it again, or make it anew with `windrig denoise train`";
        let mut fields = Fields(
            (bytes.strip_prefix(Self::MARK.as_bytes()))
                .context("it is another kind of file; `windrig denoise train` makes a dictionary")?,
        );
        let version = fields.next().map(u32::from_le_bytes).context(damaged)?;
        crate::store::version::refuse_newer(path, "dictionary", version, FORMAT_VERSION)?;
        let intact =
            bytes.split_last_chunk::<32>().is_some_and(|(body, sum)| Sha256::digest(body)[..] == sum[..]);
        fields.model().filter(|_| intact).context(damaged)
    }
}

/// The bytes that have not been read yet.
struct Fields<'a>(&'a [u8]);

impl Fields<'_> {
    fn next<const SIZE: usize>(&mut self) -> Option<[u8; SIZE]> {
        let (field, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*field)
    }

    fn model(&mut self) -> Option<Model> {
        Some(Model {
            speech: self.dictionary()?,
            noise: Pair { acoustic: self.dictionary()?, contact: self.dictionary()? },
            noise_covariance: (0..BINS).map(|_| self.covariance()).collect::<Option<_>>()?,
        })
    }

    fn dictionary(&mut self) -> Option<Mat<Complex32>> {
        let atoms = Some(u32::from_le_bytes(self.next()?) as usize)
            .filter(|atoms| (1..=MAX_ATOMS).contains(atoms))?;
        let mut part = || self.next().map(f32::from_le_bytes).filter(|part| part.abs() < 2.0);
        let values: Vec<_> =
            (0..atoms * BINS).map(|_| Some(Complex32::new(part()?, part()?))).collect::<Option<_>>()?;
        Some(Mat::from_fn(BINS, atoms, |bin, atom| values[atom * BINS + bin]))
    }

    fn covariance(&mut self) -> Option<Covariance> {
        let mut number = || self.next().map(f64::from_le_bytes).filter(|number| number.is_finite());
        Some(Covariance {
            acoustic: number()?,
            contact: number()?,
            cross: Complex64::new(number()?, number()?),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn model() -> Model {
        let atoms =
            |count| Mat::from_fn(BINS, count, |bin, atom| Complex32::from_polar(0.06, (bin * atom) as f32));
        let bin = Covariance { acoustic: 2.0, contact: 1.0, cross: Complex64::new(0.1, -0.2) };
        Model {
            speech: atoms(3),
            noise: Pair { acoustic: atoms(2), contact: atoms(1) },
            noise_covariance: vec![bin; BINS],
        }
    }

    #[test]
    fn a_model_survives_its_file() {
        assert_eq!(Model::from_bytes(&model().to_bytes(), Path::new("d")).unwrap(), model());
    }

    #[test]
    fn a_newer_format_is_refused_by_name() {
        let mut bytes = model().to_bytes();
        bytes[Model::MARK.len()] = 9;
        assert!(Model::from_bytes(&bytes, Path::new("d")).unwrap_err().to_string().contains("format 9"));
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(200))]
        #[test]
        fn any_cut_or_changed_byte_is_noticed(place: prop::sample::Index, flip in 1u8..) {
            let mut bytes = model().to_bytes();
            let place = place.index(bytes.len());
            prop_assert!(Model::from_bytes(&bytes[..place], Path::new("d")).is_err());
            bytes[place] ^= flip;
            prop_assert!(Model::from_bytes(&bytes, Path::new("d")).is_err());
        }
    }
}
