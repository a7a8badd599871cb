//! Prints a decoder's logits as JSON, for `benches/text/parity.py`: `gradkiln-logits FOLDER TOKEN…`.

use gradkiln::models::transformers::Transformer;
use gradkiln::prelude::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let transformer = Transformer::open(arguments.next().ok_or("name a folder")?)?;
    let tokens = arguments.map(|token| token.parse()).collect::<Result<Vec<i64>, _>>()?;
    let decoder = transformer.decoder(&mut Params::new(Device::Cpu))?;
    let logits = decoder.forward_t(&Tensor::from_slice2(&[tokens]), false);
    println!("{}", serde_json::json!(Vec::<f32>::try_from(logits.detach().view(-1))?));
    Ok(())
}
