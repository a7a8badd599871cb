use gradkiln_optim::Optimizer;

/// The optimizers of a fit: one as `&mut optimizer`, or several as `[("name", &mut optimizer), ..]`.
///
/// With several, a training step runs the task once for each, in order.
#[derive(Debug)]
pub struct Optimizers<'a>(pub(crate) Vec<(String, &'a mut Optimizer)>);

impl<'a> From<&'a mut Optimizer> for Optimizers<'a> {
    fn from(optimizer: &'a mut Optimizer) -> Self {
        Self(vec![(String::new(), optimizer)])
    }
}

impl<'a, const N: usize> From<[(&str, &'a mut Optimizer); N]> for Optimizers<'a> {
    fn from(named: [(&str, &'a mut Optimizer); N]) -> Self {
        Self(named.into_iter().map(|(name, optimizer)| (name.to_owned(), optimizer)).collect())
    }
}
