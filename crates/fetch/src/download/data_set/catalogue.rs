//! Each data set's URLs and checksums.

use super::Checksum::{GunzippedSha256, Sha256};
use super::Listing;

pub(super) const MNIST: Listing = Listing {
    name: "mnist",
    origins: &[
        "https://ossci-datasets.s3.amazonaws.com/mnist",
        "https://storage.googleapis.com/cvdf-datasets/mnist",
    ],
    files: &[
        (
            "train-images-idx3-ubyte.gz",
            Sha256("440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609"),
        ),
        (
            "train-labels-idx1-ubyte.gz",
            Sha256("3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c"),
        ),
        (
            "t10k-images-idx3-ubyte.gz",
            Sha256("8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6"),
        ),
        (
            "t10k-labels-idx1-ubyte.gz",
            Sha256("f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6"),
        ),
    ],
    unpacked: None,
};

pub(super) const FASHION_MNIST: Listing = Listing {
    name: "fashion-mnist",
    origins: &["https://github.com/zalandoresearch/fashion-mnist/raw/master/data/fashion"],
    files: &[
        (
            "train-images-idx3-ubyte.gz",
            GunzippedSha256("c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888"),
        ),
        (
            "train-labels-idx1-ubyte.gz",
            GunzippedSha256("bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9"),
        ),
        (
            "t10k-images-idx3-ubyte.gz",
            GunzippedSha256("5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b"),
        ),
        (
            "t10k-labels-idx1-ubyte.gz",
            GunzippedSha256("0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34"),
        ),
    ],
    unpacked: None,
};

pub(super) const CIFAR_10: Listing = Listing {
    name: "cifar10",
    origins: &["https://www.cs.toronto.edu/~kriz"],
    files: &[(
        "cifar-10-binary.tar.gz",
        Sha256("c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"),
    )],
    unpacked: Some(&[
        "data_batch_1.bin",
        "data_batch_2.bin",
        "data_batch_3.bin",
        "data_batch_4.bin",
        "data_batch_5.bin",
        "test_batch.bin",
    ]),
};

pub(super) const CIFAR_100: Listing = Listing {
    name: "cifar100",
    origins: &["https://www.cs.toronto.edu/~kriz"],
    files: &[(
        "cifar-100-binary.tar.gz",
        Sha256("58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec"),
    )],
    unpacked: Some(&["train.bin", "test.bin"]),
};

pub(super) const TINY_SHAKESPEARE: Listing = Listing {
    name: "tiny-shakespeare",
    origins: &["https://raw.githubusercontent.com/karpathy/char-rnn/master/data/tinyshakespeare"],
    files: &[(
        "input.txt",
        Sha256("86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed"),
    )],
    unpacked: None,
};

pub(super) const ENWIK8: Listing = Listing {
    name: "enwik8",
    origins: &["https://mattmahoney.net/dc"],
    files: &[(
        "enwik8.zip",
        Sha256("547994d9980ebed1288380d652999f38a14fe291a6247c157c3d33d4932534bc"),
    )],
    unpacked: Some(&["enwik8"]),
};
