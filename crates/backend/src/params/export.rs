use std::io;
use std::path::Path;

use tch::CModule;

use crate::error::catch_panic;
use crate::files::replace_with;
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
        let outcome = trace(example, forward)
            .and_then(|module| replace_with(path.as_ref(), |partial| save(&module, partial)));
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

/// libtorch aborts the process if a write fails, as on a full disk. So where a pipe has a path, it
/// writes to one, and the file is written from here.
fn save(module: &CModule, path: &Path) -> io::Result<()> {
    let save_as =
        |path: &Path| module.save(path).map_err(|error| io::Error::other(Error::from(error)));
    #[cfg(unix)]
    {
        let (reader, writer) = io::pipe()?;
        let pipe = format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&writer));
        if Path::new(&pipe).exists() {
            let reading = std::thread::Builder::new().spawn(move || {
                let mut bytes = Vec::new();
                io::copy(&mut &reader, &mut bytes).map(|_| bytes)
            })?;
            save_as(pipe.as_ref())?;
            drop(writer);
            let bytes = reading.join().map_err(|_| io::Error::other("its reader panicked"))??;
            return std::fs::write(path, bytes);
        }
    }
    save_as(path)
}
