//! Fitting stored weights to a network for other data, as timm does.
//!
//! Each step leaves alone what it does not recognise, so that loading reports the mismatch.

use gradkiln_backend::{Kind, Param, Params, Result, StoredWeights, Tensor};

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
fn keep_initial(stored: &mut StoredWeights, param: &Param) {
    stored.replace(param.name(), param.tensor().shallow_clone());
}

/// Weights from before PyTorch counted batches lack these buffers, and PyTorch accepts that.
pub(super) fn supply_batch_counts(stored: &mut StoredWeights, params: &Params) {
    for buffer in params.buffers() {
        if buffer.name().ends_with(".num_batches_tracked") && stored.shape(buffer.name()).is_none()
        {
            keep_initial(stored, buffer);
        }
    }
}

/// Keeps the network's own head if the stored one is unwanted, absent or of another shape.
pub(super) fn replace_head(stored: &mut StoredWeights, params: &Params, head: Head) -> bool {
    let prefixes = &params.hints().head;
    let in_head = |param: &&Param| prefixes.iter().any(|prefix| param.name().starts_with(prefix));
    let fits = |param: &Param| stored.shape(param.name()) == Some(&param.tensor().size());
    let replace = head == Head::New || !params.parameters().filter(in_head).all(fits);
    if replace {
        params.parameters().filter(in_head).for_each(|param| keep_initial(stored, param));
    }
    replace
}

/// After this, a grey image gives what its copy in three equal channels would have given.
pub(super) fn sum_channels(
    stored: &mut StoredWeights,
    params: &Params,
    name: &str,
) -> Result<bool> {
    let wanted = params.get(name).map(|param| param.tensor().size());
    let (Some([_, 3, _, _]), Some([_, 1, _, _])) = (stored.shape(name), wanted.as_deref()) else {
        return Ok(false);
    };
    let summed = stored.read(name)?.f_sum_dim_intlist(1, true, Kind::Float)?;
    stored.replace(name, summed);
    Ok(true)
}

/// Resizes a ViT's position embedding, from images of the `trained` sides to the `wanted`.
pub(super) fn resample_positions(
    stored: &mut StoredWeights,
    trained: [i64; 2],
    wanted: [i64; 2],
) -> Result<bool> {
    let (Some(&[_, _, _, patch @ 1..=i64::MAX]), Some(&[1, positions, _])) =
        (stored.shape("patch_embed.proj.weight"), stored.shape("pos_embed"))
    else {
        return Ok(false);
    };
    let [old_grid, new_grid] = [trained, wanted].map(|sides| sides.map(|side| side / patch));
    let patches = old_grid[0] * old_grid[1];
    if old_grid == new_grid || positions != 1 + patches {
        return Ok(false);
    }

    let vectors = stored.read("pos_embed")?.f_to_kind(Kind::Float)?;
    let grid = vectors.f_narrow(1, 1, patches)?.f_transpose(1, 2)?.f_unflatten(2, old_grid)?;
    let grid = grid.f_internal_upsample_bicubic2d_aa(new_grid, false, None, None)?;
    let parts = [vectors.f_narrow(1, 0, 1)?, grid.f_flatten(2, -1)?.f_transpose(1, 2)?];
    stored.replace("pos_embed", Tensor::f_cat(&parts, 1)?);
    Ok(true)
}
