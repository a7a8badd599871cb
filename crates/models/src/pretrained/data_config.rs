use gradkiln_backend::internal::{CropMode, Interpolation};
use serde::Deserialize;

/// How a model's images were prepared. What its configuration leaves out has timm's default.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct DataConfig {
    /// The channels, height and width that it was trained on.
    pub input_size: [i64; 3],
    /// What is subtracted from each channel, with pixels from 0 to 1.
    pub mean: Vec<f64>,
    /// What each channel is then divided by.
    pub std: Vec<f64>,
    /// The fraction of a resized image's shorter side that the central crop keeps, for evaluation.
    #[serde(rename = "crop_pct")]
    pub crop_fraction: f64,
    /// How an image of another shape is fitted.
    pub crop_mode: CropMode,
    /// The filter for resizing.
    pub interpolation: Interpolation,
}

impl Default for DataConfig {
    fn default() -> Self {
        Self {
            input_size: [3, 224, 224],
            mean: vec![0.485, 0.456, 0.406],
            std: vec![0.229, 0.224, 0.225],
            crop_fraction: 0.875,
            crop_mode: CropMode::Center,
            interpolation: Interpolation::Bicubic,
        }
    }
}

const MAX_SIDE: i64 = 1 << 14;

impl DataConfig {
    /// An error names the key at fault.
    pub(super) fn check(&self) -> Result<(), String> {
        let Self { input_size, mean, std, crop_fraction, .. } = self;
        let channels = input_size[0];
        if !input_size.iter().all(|side| (1..=MAX_SIDE).contains(side)) {
            return Err(format!(
                "`input_size` must be from 1 to {MAX_SIDE} each, not {input_size:?}"
            ));
        }
        for (key, values) in [("mean", mean), ("std", std)] {
            if values.len() as i64 != channels {
                return Err(format!("`{key}` must have {channels} values, not {values:?}"));
            }
        }
        if std.iter().any(|&value| value <= 0.0) {
            return Err(format!("`std` must be above 0, not {std:?}"));
        }
        if *crop_fraction <= 0.0 {
            return Err(format!("`crop_pct` must be above 0, not {crop_fraction}"));
        }
        Ok(())
    }
}
