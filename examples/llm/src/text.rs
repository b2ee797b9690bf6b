//! Text to tokens, and back.

use std::path::Path;

use anyhow::{Context, Error, Result};

pub struct Tokenizer(tokenizers::Tokenizer);

impl Tokenizer {
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join("tokenizer.json");
        let parse = || {
            let mut inner: tokenizers::Tokenizer =
                crate::read_text(&path)?.parse().map_err(Error::from_boxed)?;
            // Some files ask for these, which would change the prompt in silence.
            inner.with_padding(None).with_truncation(None).map_err(Error::from_boxed)?;
            anyhow::Ok(Self(inner))
        };
        parse().with_context(|| format!("cannot use {}", path.display()))
    }

    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.0.encode(text, true).map_err(Error::from_boxed)?.get_ids().to_vec())
    }

    /// The text of tokens that continue another. They are decoded after a word, since some tokenizers drop the space
    /// that starts a text.
    pub fn decode(&self, tokens: &[u32]) -> Result<String> {
        let word = self.0.encode("a", false).map_or(Vec::new(), |it| it.get_ids().to_vec());
        let decode = |tokens: &[u32]| self.0.decode(tokens, true).map_err(Error::from_boxed);
        let both = decode(&[&word, tokens].concat())?;
        Ok(both.strip_prefix(&decode(&word)?).unwrap_or(&both).into())
    }
}
