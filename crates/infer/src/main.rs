//! `gradkiln-infer NAME.onnx PATH` prints what `gradkiln predict` does.

use std::io::{ErrorKind, Write, stderr, stdout};
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use gradkiln_infer::{DecimalMark, Error, Predictor, Reading};
use lexopt::prelude::*;

const USAGE: &str = "\
Prints the predictions of an exported model as CSV

Usage: gradkiln-infer NAME.onnx PATH [OPTIONS]

  NAME.onnx  What `gradkiln export` wrote, with NAME.json beside it
  PATH       A table, an NPZ file, an image, or a folder of images

Options:
  --keep COLUMN        Pass this column of a table through
  --keep-ids           Pass through the columns that training left out as identifiers
  --decimal-mark MARK  How a table writes its numbers, for when that is ambiguous: point or comma
  --columns NAMES      The names of the columns of a table without a header; by default those of training
  --skip-broken        Leave out broken images, and list them
  --batch-size N       Examples that a thread takes at once
  --threads N          By default one for each core
  -h, --help           Print this
  -V, --version        Print the version";

#[derive(Default)]
struct Arguments {
    paths: Vec<PathBuf>,
    keep: Vec<String>,
    keep_ids: bool,
    reading: Reading,
    batch_size: Option<NonZero<usize>>,
    threads: Option<NonZero<u16>>,
    /// What to print in place of predictions.
    information: Option<&'static str>,
}

fn parse() -> Result<Arguments, lexopt::Error> {
    let (mut parser, mut found) = (lexopt::Parser::from_env(), Arguments::default());
    while let Some(argument) = parser.next()? {
        match argument {
            Value(path) if found.paths.len() < 2 => found.paths.push(path.into()),
            Long("keep") => found.keep.push(parser.value()?.string()?),
            Long("keep-ids") => found.keep_ids = true,
            Long("decimal-mark") => {
                found.reading.decimal_mark = Some(match parser.value()?.to_str() {
                    Some("point") => DecimalMark::Point,
                    Some("comma") => DecimalMark::Comma,
                    _ => return Err("`--decimal-mark` takes `point` or `comma`".into()),
                });
            }
            Long("columns") => {
                let names = parser.value()?.string()?;
                found
                    .reading
                    .columns
                    .get_or_insert_default()
                    .extend(names.split(',').map(String::from));
            }
            Long("skip-broken") => found.reading.skip_broken = true,
            Long("batch-size") => found.batch_size = Some(parser.value()?.parse()?),
            Long("threads") => found.threads = Some(parser.value()?.parse()?),
            Short('h') | Long("help") => found.information = Some(USAGE),
            Short('V') | Long("version") => {
                found.information = Some(concat!("gradkiln-infer ", env!("CARGO_PKG_VERSION")));
            }
            other => return Err(other.unexpected()),
        }
    }
    match found.paths.len() == 2 || found.information.is_some() {
        true => Ok(found),
        false => Err("it needs a model, and a path to predict from".into()),
    }
}

fn run(arguments: &Arguments) -> Result<(), Error> {
    if let Some(text) = arguments.information {
        return writeln!(stdout(), "{text}").map_err(Error::Output);
    }
    if let Some(threads) = arguments.threads {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.get().into());
        pool.build_global().map_err(|error| Error::Runtime(error.to_string()))?;
    }
    let predictor = Predictor::open(&arguments.paths[0])?;
    let mut predictions = predictor.predict_file(&arguments.paths[1], &arguments.reading)?;
    if let Some(size) = arguments.batch_size {
        predictions = predictions.batch_size(size.get());
    }
    predictions.notes().iter().for_each(note);
    let mut keep = if arguments.keep_ids { predictions.identifiers() } else { Vec::new() };
    if arguments.keep_ids && keep.is_empty() {
        note("warning: `--keep-ids` finds no column that training left out as an identifier");
    }
    keep.retain(|name| !arguments.keep.iter().any(|kept| kept == name));
    keep.extend(arguments.keep.iter().map(String::as_str));
    predictions.write_csv(stdout().lock(), &keep)
}

/// `eprintln!` would panic on a closed pipe.
fn note(text: impl std::fmt::Display) {
    let _ = writeln!(stderr(), "{text}");
}

fn main() -> ExitCode {
    let (status, message) = match parse().map(|arguments| run(&arguments)) {
        Ok(Ok(())) => return ExitCode::SUCCESS,
        // A reader that has left, as `head` does, is no failure.
        Ok(Err(Error::Output(cause))) if cause.kind() == ErrorKind::BrokenPipe => {
            return ExitCode::SUCCESS;
        }
        Ok(Err(error)) => (if error.is_bad_input() { 2 } else { 1 }, error.to_string()),
        Err(error) => (2, format!("{error}\n\nFor the usage, give `--help`.")),
    };
    note(format!("error: {message}"));
    ExitCode::from(status)
}
