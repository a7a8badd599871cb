use std::io;
use std::path::Path;

use tch::CModule;

use crate::files::replace_with;
use crate::internal::catch_panic;
use crate::{Error, GradMode, Params, Result, Tensor};

impl Params {
    /// Traces `forward` on `example`, and writes TorchScript that `torch.jit.load` can run.
    ///
    /// These weights become its constants. Only tensor operations are recorded: a size that
    /// `forward` reads in Rust is fixed, so reshape with `-1` or `flatten` to take any batch size.
    pub fn export(
        &self,
        path: impl AsRef<Path>,
        example: &Tensor,
        forward: impl Fn(&Tensor) -> Tensor,
    ) -> Result<()> {
        let _no_grad = GradMode::set(false);
        // A constant that wants a gradient is refused by the tracer, and by whoever loads the file.
        let trainable: Vec<_> = self.parameters().filter(|param| param.is_trainable()).collect();
        let set_trainable = |on| {
            trainable.iter().try_for_each(|param| param.tensor.f_set_requires_grad(on).map(drop))
        };
        set_trainable(false)?;
        let outcome = trace(example, forward).and_then(|module| {
            replace_with(path.as_ref(), |partial| {
                module.save(partial).map_err(|error| io::Error::other(Error::from(error)))
            })
        });
        set_trainable(true)?;
        outcome
    }
}

fn trace(example: &Tensor, forward: impl Fn(&Tensor) -> Tensor) -> Result<CModule> {
    let mut failure = None;
    let module =
        CModule::create_by_tracing("Model", "forward", &[example.shallow_clone()], &mut |inputs| {
            // The trace must end even so, or this thread would go on tracing.
            vec![catch_panic(|| forward(&inputs[0])).unwrap_or_else(|error| {
                failure = Some(error);
                inputs[0].shallow_clone()
            })]
        });
    failure.map_or(module.map_err(Error::from), Err)
}
