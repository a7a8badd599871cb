/// The built-in recipes. The first line of each says what it is for.
pub(crate) const ALL: &[(&str, &str)] = &[
    ("plain", include_str!("../../recipes/plain.toml")),
    ("finetune", include_str!("../../recipes/finetune.toml")),
    ("sample", include_str!("../../recipes/sample.toml")),
    ("mnist", include_str!("../../recipes/mnist.toml")),
    ("fashion-mnist", include_str!("../../recipes/fashion-mnist.toml")),
    ("cifar10", include_str!("../../recipes/cifar10.toml")),
    ("photos", include_str!("../../recipes/photos.toml")),
    ("table", include_str!("../../recipes/table.toml")),
    ("mlp", include_str!("../../recipes/mlp.toml")),
    ("text", include_str!("../../recipes/text.toml")),
    ("text-small", include_str!("../../recipes/text-small.toml")),
    ("text-lora", include_str!("../../recipes/text-lora.toml")),
    ("language", include_str!("../../recipes/language.toml")),
    ("language-lora", include_str!("../../recipes/language-lora.toml")),
    ("bytes", include_str!("../../recipes/bytes.toml")),
];

pub(crate) fn text_of(name: &str) -> Option<&'static str> {
    ALL.iter().find(|recipe| recipe.0 == name).map(|recipe| recipe.1)
}
