//! Each row of the ONNX table, run by tract and compared with libtorch at a size that no trace had.

use std::path::Path;

use gradkiln::tch::nn::{self, RNN};
use gradkiln::{Device, Kind, Onnx, Params, Tensor};
use tract_onnx::prelude::{Framework, InferenceModelExt, IntoRunnable};

const FLOAT: (Kind, Device) = (Kind::Float, Device::Cpu);
const NONE: Option<Tensor> = None;

/// From −2 to 2, and the same each time.
fn numbers(shape: &[i64]) -> Tensor {
    let counted = Tensor::arange(shape.iter().product::<i64>(), (Kind::Double, Device::Cpu));
    ((counted.square() * 0.37 + 0.3).sin() * 2.0).to_kind(Kind::Float).view(shape)
}

/// Any results as one.
fn all(results: &[Tensor]) -> Tensor {
    Tensor::cat(&Vec::from_iter(results.iter().map(|it| it.to_kind(Kind::Float).reshape(-1))), 0)
}

/// `forward` takes `[N, T, 4]`, or else a batch of the fixed `shape`.
#[track_caller]
fn assert_exports(name: &str, shape: Option<&[i64]>, forward: impl Fn(&Tensor) -> Tensor) {
    // The comparison with ONNX Runtime in `benches/infer` reads these files.
    let kept = std::env::var_os("GRADKILN_ONNX_CASES");
    let folder = tempfile::tempdir().unwrap();
    let path = kept.as_ref().map_or(folder.path(), Path::new).join(name).with_extension("onnx");
    let batch = |rows, length| numbers(&[&[rows], shape.unwrap_or(&[length, 4])].concat());
    let export = Onnx::new(&Params::new(Device::Cpu)).input("x", &batch(7, 13));
    export.free_length(shape.is_none()).write(&path, |inputs| forward(&inputs[0])).unwrap();

    let model = tract_onnx::onnx().model_for_path(&path).unwrap();
    let model = model.into_optimized().unwrap().into_runnable().unwrap();
    for input in [batch(1, 5), batch(4, 17)] {
        let sides = Vec::from_iter(input.size().into_iter().map(|side| side as usize));
        let values = Vec::<f32>::try_from(input.view(-1)).unwrap();
        let given = tract_onnx::prelude::Tensor::from_shape(&sides, &values).unwrap();
        let output = model.run([given.into()].into_iter().collect()).unwrap();
        let found = Vec::from_iter(output[0].to_plain_array_view::<f32>().unwrap().iter().copied());
        let (found, expected) = (Tensor::from_slice(&found), forward(&input.copy()).detach());
        Tensor::write_npz(&[("x", &input), ("y", &expected)], path.with_extension("npz")).unwrap();
        let is_close = found.isclose(&expected.reshape(-1), 1e-4, 1e-4, true);
        let first_wrong = is_close.logical_not().nonzero().slice(0, 0, 1, 1);
        assert!(first_wrong.numel() == 0, "{name} at {first_wrong} of {}", found.numel());
    }
}

#[test]
fn elementwise_operations() {
    assert_exports("unary", None, |x| {
        let positive = x.abs() + 0.1;
        let of_positive = [
            Tensor::log,
            Tensor::log2,
            Tensor::log10,
            Tensor::log1p,
            Tensor::sqrt,
            Tensor::rsqrt,
            Tensor::reciprocal,
        ];
        let of_any = [
            Tensor::asinh,
            Tensor::ceil,
            Tensor::cos,
            Tensor::cosh,
            Tensor::erf,
            Tensor::exp,
            Tensor::expm1,
            Tensor::floor,
            Tensor::neg,
            Tensor::round,
            Tensor::sign,
            Tensor::sin,
            Tensor::sinh,
            Tensor::square,
        ];
        let double = x.to_kind(Kind::Double);
        let results =
            of_positive.iter().map(|it| it(&positive)).chain(of_any.iter().map(|it| it(x)));
        all(&Vec::from_iter(results.chain([double.sinh(), double.asinh()])))
    });
    assert_exports("activations", None, |x| {
        let plain = [
            Tensor::elu,
            Tensor::selu,
            Tensor::hardsigmoid,
            Tensor::hardswish,
            Tensor::hardtanh,
            Tensor::leaky_relu,
            Tensor::log_sigmoid,
            Tensor::mish,
            Tensor::relu,
            Tensor::relu6,
            Tensor::sigmoid,
            Tensor::silu,
            Tensor::softplus,
            Tensor::tanh,
        ];
        let others = [
            x.glu(2),
            x.gelu("none"),
            x.gelu("tanh"),
            x.softmax(1, None),
            x.log_softmax(-1, None),
            x.prelu(&numbers(&[1])),
        ];
        all(&Vec::from_iter(plain.iter().map(|it| it(&(x * 4.0))).chain(others)))
    });
    assert_exports("pairs", None, |x| {
        let (y, whole) = (numbers(&[4]), (x * 9.0).to_kind(Kind::Int64));
        let gaps = x.masked_fill(&x.gt(1.0), f64::NAN);
        all(&[
            x + &y,
            1.0 - x,
            x / &y,
            x * &whole,
            x.maximum(&y),
            x.min_other(&y),
            x.clamp(-1, 1),
            x.clamp_min(0.5),
            x.abs().pow_tensor_scalar(1.5),
            Tensor::pow_scalar(2.0, x),
            whole.g_div_scalar_mode(4, "floor"),
            whole.g_div_scalar_mode(4, "trunc"),
            whole.remainder(4),
            x.addcmul(&y, x),
            x.addcdiv(x, &y),
            x.lerp(&y, 0.3),
            whole.ge(0.5),
            whole.ne(3),
            x.le_tensor(&y).logical_xor(&x.lt(0)),
            x.gt(0).logical_or(&whole.eq(-1)).logical_not(),
            x.where_self(&x.gt(0).logical_and(&y.gt(0)), &y),
            gaps.isnan(),
            gaps.nan_to_num(7.0, None, None),
        ])
    });
}

#[test]
fn reductions() {
    assert_exports("reductions", None, |x| {
        let ((largest, position), (top, ranks)) = (x.max_dim(1, true), x.topk(2, -1, true, true));
        all(&[
            x.sum(None),
            x.mean_dim(vec![0, 1], false, None),
            x.amax(1, false),
            x.amin(-1, true),
            x.min(),
            largest,
            position,
            top,
            ranks,
            x.argmin(-1, false),
            x.prod_dim_int(2, false, None),
            x.cumsum(1, None),
            x.logsumexp(1, false),
            x.sort(2, false).0,
            x.var_dim(1, true, false),
            x.std_dim(-1, false, true),
            x.norm_scalaropt_dim(2, [2], true),
            x.gt(0).any_dim(2, false),
            x.gt(-1).all_dim(2, true),
        ])
    });
}

#[test]
fn shapes_that_rust_works_out_from_the_batch_size_and_the_length() {
    assert_exports("shapes", None, |x| {
        let (rows, length, _) = x.size3().unwrap();
        let halves = x.view([rows * length, 2, 2]).unbind(1);
        all(&[
            (&halves[0] - &halves[1]).tr(),
            x.permute([2, 0, 1]),
            x.flatten(1, 2).narrow(1, 3, 4 * length - 5),
            x.select(1, length - 1),
            x.select(1, -2),
            x.slice(1, 1, None, 2),
            x.narrow(1, -2, 2),
            x.split_with_sizes([1, length - 1], 1).remove(1),
            x.chunk(2, 2).remove(1),
            x.flip([1, 2]),
            x.repeat([2, 1, 1, 3]),
            x.repeat_interleave_self_int(3, 1, None),
            x.constant_pad_nd([1, 0, 0, 2]),
            x.reflection_pad1d([2, 1]),
            x.replication_pad1d([0, 2]),
            Tensor::stack(&[x, &-x], -1),
            x.sum_dim_intlist(1, true, None).expand([rows, length, 4], false) / length as f64,
            Tensor::arange_start_step(1, 2 * length, 2, FLOAT),
            Tensor::ones([length, length], FLOAT).tril(-1),
            x.triu(1),
            x.full_like(3) + Tensor::zeros([rows, 1, 1], FLOAT),
        ])
    });
    assert_exports("indexing", None, |x| {
        let (indices, table) = (x.abs().to_kind(Kind::Int64), numbers(&[3, 5]));
        let knots = Tensor::from_slice(&[-1.0_f32, 0.0, 1.5]);
        all(&[
            Tensor::embedding(&table, &indices, -1, false, false),
            table.take(&indices),
            table.index(&[None, Some(&indices)]),
            x.gather(2, &indices, false),
            x.index_select(2, &Tensor::from_slice(&[3_i64, 0])),
            indices.one_hot(3),
            x.roll([2, -1], [1, 2]),
            x.searchsorted(&knots, false, true, "right", NONE),
        ])
    });
    assert_exports("in place", None, |x| {
        let (mut sum, mut y) = (Tensor::ones([4], FLOAT), x * 2.0);
        let before = &sum * x;
        sum += x.sum_dim_intlist(vec![0, 1], false, None);
        y += &sum;
        all(&[before, y.relu_(), x.zeros_like().fill_(2.0), x.copy()])
    });
}

#[test]
fn layers() {
    assert_exports("sequences", None, |x| {
        let (weight, bias) = (numbers(&[4, 4]), numbers(&[4]));
        let channels = x.transpose(1, 2);
        all(&[
            x.linear(&weight, Some(&bias)),
            bias.addmm(&x.select(1, 0), &weight),
            x.select(1, 0).mv(&bias),
            x.bmm(&channels),
            x.bmm(&channels).baddbmm(x, &channels, 0.5, 2.0),
            Tensor::einsum("ntc,cd->nd", &[x, &weight], None::<i64>),
            x.layer_norm([4], Some(&bias), None, 1e-3, false),
            x.rms_norm([4], Some(&bias), None),
            channels.conv1d(&numbers(&[2, 2, 3]), NONE, 1, 2, 2, 2),
            channels.max_pool1d(3, 1, 1, 1, false),
            channels.group_norm(2, Some(&bias), None, 1e-5, false),
            x.dropout(0.5, false),
        ])
    });
    assert_exports("images", Some(&[4, 7, 6]), |x| {
        let (kernel, each) = (numbers(&[4, 4, 3, 2]), numbers(&[4]));
        all(&[
            x.conv2d(&kernel, Some(&each), [2, 1], 1, 1, 1),
            x.conv2d_padding(&numbers(&[2, 4, 3, 5]), NONE, 1, "same", 1, 1),
            x.conv_transpose2d(&kernel, Some(&each), 2, 1, 1, 1, 1),
            x.batch_norm(
                Some(&each),
                None,
                Some(&each),
                Some(&each.abs()),
                false,
                0.1,
                1e-3,
                false,
            ),
            x.max_pool2d(2, 2, 0, 1, true),
            x.avg_pool2d(3, 2, 1, false, false, None),
            x.adaptive_avg_pool2d([1, 1]),
            x.adaptive_max_pool2d([1, 1]).0,
            x.adaptive_avg_pool2d([3, 4]),
            x.upsample_nearest2d([14, 9], None, None),
            x.upsample_bilinear2d([10, 12], false, None, None),
        ])
    });
    assert_exports("attention", None, |x| {
        let (queries, keys) =
            (x.unflatten(2, [2, 2]).transpose(1, 2), x.narrow(2, 1, 2).unsqueeze(1));
        let mask = x.select(2, 0).gt(0).unsqueeze(1).unsqueeze(1);
        let attend = |mask: Option<&Tensor>, is_causal| {
            Tensor::scaled_dot_product_attention(
                &queries, &keys, &keys, mask, 0.0, is_causal, None, true,
            )
        };
        all(&[
            attend(None, true),
            attend(Some(&mask), false),
            attend(Some(&mask.to_kind(Kind::Float)), false),
        ])
    });

    let store = nn::VarStore::new(Device::Cpu);
    let config =
        nn::RNNConfig { num_layers: 2, bidirectional: true, train: false, ..Default::default() };
    let (lstm, gru) = (
        nn::lstm(store.root() / "lstm", 4, 3, config),
        nn::gru(store.root() / "gru", 4, 3, config),
    );
    assert_exports("recurrent", None, |x| {
        let ((first, state), (second, last)) = (lstm.seq(x), gru.seq(x));
        all(&[first, state.h(), state.c(), second, last.value()])
    });
}

#[test]
fn what_a_graph_cannot_hold_is_refused_with_its_operation_and_its_layer() {
    let (store, folder) = (nn::VarStore::new(Device::Cpu), tempfile::tempdir().unwrap());
    let layer = nn::linear(store.root() / "body" / "mix", 4, 4, Default::default());
    let (params, path) = (Params::from_var_store(&store).unwrap(), folder.path().join("net.onnx"));
    type Rest = fn(Tensor) -> Tensor;
    let cases: [(Rest, &str); 9] = [
        (|x| x.digamma(), "`digamma`, after the layer `body.mix`, has no ONNX translation"),
        (|x| x.special_digamma(), "calls `digamma`"),
        (|x| &x / x.max().double_value(&[]), "reads a tensor's value into Rust"),
        (|x| x.dropout(0.5, true), "`train` false"),
        (|x| x + Tensor::rand([4], FLOAT), "random"),
        (|x| Tensor::from_slice(&Vec::<f32>::try_from(x.view(-1)).unwrap()), "filled from Rust"),
        (|x| (0..x.size()[0]).fold(x.get(0), |sum, row| sum + x.get(row)), "a loop or a branch"),
        (|x| x.narrow(1, 0, 1).fill_(0) + x, "a write to a view"),
        (|x| if x.size()[0] > 5 { -x } else { x }, "on a batch of another size"),
    ];
    for (rest, expected) in cases {
        let outcome = params.export_onnx(&path, &numbers(&[7, 4]), |x| rest(x.apply(&layer)));
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(expected) && !path.exists(), "{message}");
    }
    assert!(params.export_onnx(&path, &numbers(&[7, 5]), |x| x.apply(&layer)).is_err());
    params.export_onnx(&path, &numbers(&[1, 4]), |x| x.apply(&layer)).unwrap();
}
