//! Naming, saving and loading weights.

use gradkiln_backend::Float;
use gradkiln_backend::tch::nn;
use gradkiln_backend::{Device, Error, Kind, Params, Result, State, Tensor, channels_last};

fn filled(value: f64, shapes: &[(&str, &[i64])]) -> Result<Params> {
    let mut params = Params::new(Device::Cpu);
    for (name, shape) in shapes {
        drop(
            params
                .root()
                .parameter(name, &Tensor::full(*shape, value, (Kind::Float, Device::Cpu)))?,
        );
    }
    Ok(params)
}

fn mean(params: &Params, name: &str) -> f64 {
    params.get(name).unwrap().tensor().mean(Kind::Double).double_value(&[])
}

#[test]
fn two_tensors_under_one_name_are_an_error() {
    let error = filled(0.0, &[("w", &[1]), ("w", &[1])]).unwrap_err();
    assert!(matches!(error, Error::DuplicateName(name) if name == "w"));

    let store = nn::VarStore::new(Device::Cpu);
    let _twins = [store.root().zeros("w", &[1]), store.root().zeros("w", &[1])];
    let error = Params::from_var_store(&store).unwrap_err();
    assert!(matches!(error, Error::DuplicateName(name) if name == "w"));
}

#[test]
fn a_var_store_keeps_creation_order_and_sorts_buffers() -> Result<()> {
    let store = nn::VarStore::new(Device::Cpu);
    let root = store.root();
    let _all = [
        root.zeros("z", &[1]),
        root.zeros_no_train("y", &[1]),
        root.zeros("a", &[1]),
        root.zeros_no_train("b", &[1]),
    ];
    let params = Params::from_var_store(&store)?;
    assert_eq!(params.parameters().map(|param| param.name()).collect::<Vec<_>>(), ["z", "a"]);
    assert_eq!(params.buffers().map(|param| param.name()).collect::<Vec<_>>(), ["b", "y"]);
    Ok(())
}

#[test]
fn a_strict_load_changes_nothing_and_a_partial_one_copies_what_fits() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("other.safetensors");
    filled(1.0, &[("body.w", &[4, 3]), ("head.w", &[10, 4]), ("extra", &[1])])?.save(&path)?;
    let model = filled(0.0, &[("body.w", &[4, 3]), ("head.w", &[2, 4]), ("head.b", &[2])])?;

    let message = model.load(&path).unwrap_err().to_string();
    for part in
        ["other.safetensors", "missing: head.b", "unexpected: extra", "head.w has shape [10, 4]"]
    {
        assert!(message.contains(part), "{message}");
    }
    assert_eq!(mean(&model, "body.w"), 0.0);

    let mismatch = model.load_partial(&path)?;
    assert_eq!(mismatch.missing, ["head.b"]);
    assert_eq!(mismatch.unexpected, ["extra"]);
    assert_eq!(mismatch.misshapen, [("head.w".to_owned(), vec![2, 4], vec![10, 4])]);
    assert_eq!((mean(&model, "body.w"), mean(&model, "head.w")), (1.0, 0.0));
    Ok(())
}

#[test]
fn tensors_of_several_megabytes_load_in_pieces_into_any_layout() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("large.safetensors");
    let model = |scale: f64| {
        let mut params = Params::new(Device::Cpu);
        let counting = Tensor::arange(707_000, (Kind::Float, Device::Cpu)) * scale;
        drop(params.root().parameter("conv", &channels_last(&counting.view([101, 70, 10, 10]))?)?);
        drop(params.root().parameter("row", &(counting.view([1, -1]) + scale))?);
        Ok::<_, Error>(params)
    };
    let (saved, loaded) = (model(1.0)?, model(0.0)?);
    saved.save(&path)?;
    loaded.load(&path)?;
    // `tch` has a reader of its own.
    for (name, stored) in Tensor::read_safetensors(&path)? {
        let [saved, loaded] = [&saved, &loaded].map(|params| params.get(&name).unwrap().tensor());
        assert!(stored.equal(saved) && loaded.equal(saved), "{name}");
    }
    Ok(())
}

#[test]
fn a_tied_tensor_is_one_parameter_and_loads_from_either_name() -> Result<()> {
    let mut params = Params::new(Device::Cpu);
    let embedding =
        params.scope("embed").parameter("weight", &Tensor::from_slice(&[0.0_f32; 3]))?;
    let head = params.scope("head").parameter("weight", &embedding)?;
    assert_eq!(params.element_count(), 3);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tied.safetensors");
    filled(2.0, &[("head.weight", &[3])])?.save(&path)?;
    params.load(&path)?;
    assert_eq!((embedding.double_value(&[0]), head.double_value(&[0])), (2.0, 2.0));

    filled(2.0, &[("embed.weight", &[3]), ("head.weight", &[4])])?.save(&path)?;
    assert!(params.load(&path).unwrap_err().to_string().contains("head.weight"));

    params.save(&path)?;
    filled(0.0, &[("embed.weight", &[3]), ("head.weight", &[3])])?.load(&path)
}

#[test]
fn files_are_row_major_whatever_the_layout_in_memory() -> Result<()> {
    let values = Tensor::arange(24, (Kind::Float, Device::Cpu)).view([2, 3, 2, 2]);
    let mut source = Params::new(Device::Cpu);
    assert_eq!(source.root().parameter("w", &channels_last(&values)?)?.stride(), [12, 1, 6, 3]);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("w.safetensors");
    source.save(&path)?;
    let expected: Vec<u8> = (0..24).flat_map(|value| (value as f32).to_le_bytes()).collect();
    assert!(std::fs::read(&path).unwrap().ends_with(&expected));
    Ok(())
}

#[test]
fn other_kinds_of_file_are_named() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("weights");
    let model = filled(0.0, &[("w", &[8])])?;
    model.save(&path)?;
    let whole = std::fs::read(&path).unwrap();
    let newer = String::from_utf8_lossy(&whole[8..]).replace(r#"format\":1"#, r#"format\":9"#);

    for (bytes, expected) in [
        (&b"PK\x03\x04 archive/data.pkl"[..], "PyTorch archive"),
        (b"PK\x03\x04 arr_0.npy", "NumPy archive"),
        (b"\x80\x02 a pickle", "could run code"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (b"", "empty"),
        (&whole[..whole.len() - 1], "cut short"),
        (&[&whole[..8], newer.as_bytes()].concat(), "has format 9"),
    ] {
        std::fs::write(&path, bytes).unwrap();
        let error = model.load(&path).unwrap_err();
        assert!(error.is_bad_input() && error.to_string().contains(expected), "{error}");
    }
    Ok(())
}

#[test]
fn a_state_is_a_snapshot_that_returns_exactly_and_notices_damage() -> Result<()> {
    let mut counts = Tensor::from_slice(&[1_i64 << 40, 3]);
    let mut part = State::new();
    part.put_tensor("counts", &counts)?;
    part.put("scores", &[Float(0.1 + 0.2), Float(f64::NEG_INFINITY)])?;
    drop(counts.zero_());
    let mut state = State::new();
    state.put_part("task", &part);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state.safetensors");
    state.save(&path)?;
    let loaded = State::load(&path)?.part("task");
    assert_eq!(Vec::<i64>::try_from(loaded.tensor("counts")?)?, [1 << 40, 3]);
    assert_eq!(loaded.get::<[Float; 2]>("scores")?, [Float(0.1 + 0.2), Float(f64::NEG_INFINITY)]);

    let mut bytes = std::fs::read(&path).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    std::fs::write(&path, bytes).unwrap();
    assert!(State::load(&path).unwrap_err().to_string().contains("checksum"));
    Ok(())
}

#[test]
fn a_newer_format_is_named_whatever_its_other_fields_are() {
    let header = r#"{"__metadata__":{"gradkiln":"{\"format\":3,\"notes\":[]}"}}"#;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, [&(header.len() as u64).to_le_bytes(), header.as_bytes()].concat())
        .unwrap();
    let refusal = State::load(&file).unwrap_err().to_string();
    assert!(refusal.contains("has format 3"), "{refusal}");
}

#[test]
fn weights_are_finite_even_if_their_sum_is_not() -> Result<()> {
    for (values, is_finite) in [
        ([1.0, 2.0], true),
        ([f32::MAX, f32::MAX], true),
        ([1.0, f32::INFINITY], false),
        ([f32::NEG_INFINITY, f32::INFINITY], false),
        ([f32::NAN, 1.0], false),
    ] {
        let mut params = Params::new(Device::Cpu);
        drop(params.root().take_parameter("weight", Tensor::from_slice(&values))?);
        assert_eq!(params.all_finite()?, is_finite, "{values:?}");
    }
    Ok(())
}
