//! Writes `cl100k`'s vocabulary in a form that needs no loading. See `src/review/tokens.rs`.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let tokenizer = tiktoken_rs::cl100k_base()?;
    let ranks: BTreeMap<_, _> =
        (0..).map_while(|rank| Some((tokenizer.decode_bytes(&[rank]).ok()?, rank.into()))).collect();
    let path = Path::new(&std::env::var("OUT_DIR")?).join("cl100k.fst");
    Ok(std::fs::write(path, fst::Map::from_iter(ranks)?.as_fst().as_bytes())?)
}
