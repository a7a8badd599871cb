use gradkiln_backend::Tensor;

/// What a task gets for one step. Tensors and their pairs, triples and vectors are batches.
pub trait Batch {
    /// The number of examples.
    fn examples(&self) -> usize;

    /// What its loss is a mean over, which weights it in logged means and in gradients that are
    /// accumulated or shared among processes. For a language model it is the tokens that count.
    fn weight(&self) -> usize {
        self.examples()
    }

    /// Calls `visit` on each tensor, so that a fit can move it to its device.
    fn visit(&mut self, visit: &mut dyn FnMut(&mut Tensor));
}

impl Batch for Tensor {
    fn examples(&self) -> usize {
        self.size().first().map_or(1, |&rows| rows as usize)
    }

    fn visit(&mut self, visit: &mut dyn FnMut(&mut Tensor)) {
        visit(self);
    }
}

macro_rules! tuple_batch {
    ($($part:ident $index:tt),+) => {
        impl<$($part: Batch),+> Batch for ($($part),+) {
            fn examples(&self) -> usize {
                self.0.examples()
            }

            fn weight(&self) -> usize {
                self.0.weight()
            }

            fn visit(&mut self, visit: &mut dyn FnMut(&mut Tensor)) {
                $(self.$index.visit(visit);)+
            }
        }
    };
}

tuple_batch!(A 0, B 1);
tuple_batch!(A 0, B 1, C 2);

impl<B: Batch> Batch for Vec<B> {
    fn examples(&self) -> usize {
        self.first().map_or(0, B::examples)
    }

    fn weight(&self) -> usize {
        self.first().map_or(0, B::weight)
    }

    fn visit(&mut self, visit: &mut dyn FnMut(&mut Tensor)) {
        self.iter_mut().for_each(|part| part.visit(visit));
    }
}
