use gradkiln_backend::Catalogue;

use super::*;
use crate::AnyRule;

/// A blanket conversion of every `TensorRule` would overlap with that of every `Rule`.
macro_rules! into_any_rule {
    ($($rule:ty),*) => {$(
        impl From<$rule> for AnyRule {
            fn from(rule: $rule) -> Self {
                Self::from_tensor_rule(rule)
            }
        }
    )*};
}

into_any_rule!(
    Adafactor,
    AdafactorBv,
    AdaHessian,
    AdamP,
    AdaMuon,
    CautiousAdan,
    Kron,
    Lamb,
    LaProp,
    Lars,
    Madgrad,
    Mars,
    Muon,
    NovoGrad,
    Prodigy,
    ScheduleFreeAdamW,
    Sgdp,
    Soap
);

/// The optimizers by name, which is PyTorch's or timm's in lower case.
pub fn catalogue() -> Catalogue<AnyRule> {
    let sgdw = Sgd::default().momentum(0.9).nesterov(true).decoupled_weight_decay(true);
    Catalogue::new("optimizer")
        .with("sgd", Sgd::default(), AnyRule::from)
        .with("adam", Adam::default(), AnyRule::from)
        .with("adamw", AdamW::default(), AnyRule::from)
        .with("adamax", Adamax::default(), AnyRule::from)
        .with("nadam", NAdam::default(), AnyRule::from)
        .with("nadamw", NAdamW::default(), AnyRule::from)
        .with("radam", RAdam::default(), AnyRule::from)
        .with("rmsprop", RmsProp::default(), AnyRule::from)
        .with("adagrad", Adagrad::default(), AnyRule::from)
        .with("adadelta", Adadelta::default(), AnyRule::from)
        .with("asgd", Asgd::default(), AnyRule::from)
        .with("rprop", Rprop::default(), AnyRule::from)
        .with("adafactor", Adafactor::default(), AnyRule::from)
        .with("lbfgs", Lbfgs::default(), AnyRule::from)
        .with("lion", Lion::default(), AnyRule::from)
        .with("lamb", Lamb::default(), AnyRule::from)
        .with("lars", Lars::default(), AnyRule::from)
        .with("adabelief", AdaBelief::default(), AnyRule::from)
        .with("adan", Adan::default(), AnyRule::from)
        .with("muon", Muon::default(), AnyRule::from)
        .with("adamuon", AdaMuon::default(), AnyRule::from)
        .with("adopt", Adopt::default(), AnyRule::from)
        .with("laprop", LaProp::default(), AnyRule::from)
        .with("mars", Mars::default(), AnyRule::from)
        .with("kron", Kron::default(), AnyRule::from)
        .with("adafactorbv", AdafactorBv::default(), AnyRule::from)
        .with("adamp", AdamP::default(), AnyRule::from)
        .with("sgdp", Sgdp::default(), AnyRule::from)
        .with("madgrad", Madgrad::default(), AnyRule::from)
        .with("novograd", NovoGrad::default(), AnyRule::from)
        .with("rmsproptf", RmsPropTf::default(), AnyRule::from)
        .with("adahessian", AdaHessian::default(), AnyRule::from)
        .with("soap", Soap::default(), AnyRule::from)
        .with("prodigy", Prodigy::default(), AnyRule::from)
        .with("schedule-free", ScheduleFreeAdamW::default(), AnyRule::from)
        .with("lookahead", AdamW::default(), |rule| Lookahead::new(rule, 0.5, 6).into())
        .with("cadamw", AdamW::default(), |rule| Cautious(rule).into())
        .with("cnadamw", NAdamW::default(), |rule| Cautious(rule).into())
        .with("clion", Lion::default(), |rule| Cautious(rule).into())
        .with("csgdw", sgdw, |rule| Cautious(rule).into())
        .with("cadan", Adan::default(), |rule| CautiousAdan(rule).into())
        .with("clamb", Lamb::default().caution(true), AnyRule::from)
}
