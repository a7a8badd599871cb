//! Fitting stored weights to a network for other data, as timm does.
//!
//! Each step leaves alone what it does not recognise, so that loading reports the mismatch.

use std::collections::BTreeMap;

use gradkiln_backend::{Kind, Param, Params, Result, Tensor};

type Tensors = BTreeMap<String, Tensor>;

/// What becomes of the pretrained head.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Head {
    /// It is loaded if it has as many outputs as the network's.
    KeepIfItFits,
    /// It is never loaded, as suits other classes of the same number.
    New,
}

/// How the loaded weights differ from the stored ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Changes {
    /// The head kept its initial values.
    pub new_head: bool,
    /// The first convolution's three input channels were summed, for grey images.
    pub summed_channels: bool,
    /// A ViT's position embedding was resampled, for images of another size.
    pub resampled_positions: bool,
}

/// Loading a tensor onto itself leaves it as it is.
fn keep_initial(tensors: &mut Tensors, param: &Param) {
    tensors.insert(param.name().to_owned(), param.tensor().shallow_clone());
}

/// Weights from before PyTorch counted batches lack these buffers, and PyTorch accepts that.
pub(super) fn supply_batch_counts(tensors: &mut Tensors, params: &Params) {
    for buffer in params.buffers() {
        if buffer.name().ends_with(".num_batches_tracked") && !tensors.contains_key(buffer.name()) {
            keep_initial(tensors, buffer);
        }
    }
}

/// Keeps the network's own head if the stored one is unwanted, absent or of another shape.
pub(super) fn replace_head(tensors: &mut Tensors, params: &Params, head: Head) -> bool {
    let prefixes = &params.hints().head;
    let in_head = |param: &&Param| prefixes.iter().any(|prefix| param.name().starts_with(prefix));
    let fits = |param: &Param| {
        tensors.get(param.name()).is_some_and(|stored| stored.size() == param.tensor().size())
    };
    let replace = head == Head::New || !params.parameters().filter(in_head).all(fits);
    if replace {
        params.parameters().filter(in_head).for_each(|param| keep_initial(tensors, param));
    }
    replace
}

/// After this, a grey image gives what its copy in three equal channels would have given.
pub(super) fn sum_channels(tensors: &mut Tensors, params: &Params, name: &str) -> Result<bool> {
    let (Some(stored), Some(param)) = (tensors.get_mut(name), params.get(name)) else {
        return Ok(false);
    };
    let ([_, 3, _, _], [_, 1, _, _]) = (&stored.size()[..], &param.tensor().size()[..]) else {
        return Ok(false);
    };
    *stored = stored.f_sum_dim_intlist(1, true, Kind::Float)?;
    Ok(true)
}

/// Resizes a ViT's position embedding, from images of the `trained` sides to the `wanted`.
pub(super) fn resample_positions(
    tensors: &mut Tensors,
    trained: [i64; 2],
    wanted: [i64; 2],
) -> Result<bool> {
    let patch_shape = tensors.get("patch_embed.proj.weight").map(Tensor::size);
    let (Some(&[_, _, _, patch @ 1..=i64::MAX]), Some(stored)) =
        (patch_shape.as_deref(), tensors.get_mut("pos_embed"))
    else {
        return Ok(false);
    };
    let [old_grid, new_grid] = [trained, wanted].map(|sides| sides.map(|side| side / patch));
    let patches = old_grid[0] * old_grid[1];
    let is_class_and_grid =
        matches!(stored.size()[..], [1, positions, _] if positions == 1 + patches);
    if old_grid == new_grid || !is_class_and_grid {
        return Ok(false);
    }

    let vectors = stored.f_to_kind(Kind::Float)?;
    let grid = vectors.f_narrow(1, 1, patches)?.f_transpose(1, 2)?.f_unflatten(2, old_grid)?;
    let grid = grid.f_internal_upsample_bicubic2d_aa(new_grid, false, None, None)?;
    let parts = [vectors.f_narrow(1, 0, 1)?, grid.f_flatten(2, -1)?.f_transpose(1, 2)?];
    *stored = Tensor::f_cat(&parts, 1)?;
    Ok(true)
}
