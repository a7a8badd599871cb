//! The data sets that have a name, from a cache of made-up files under their real names.

use gradkiln_fetch::DataSet;

use crate::Desk;

fn fill_cache(desk: &Desk, data_set: DataSet) {
    let put =
        |file: &str, bytes: &[u8]| desk.write(&format!("cache/data/{data_set}/{file}"), bytes);
    let cifar = |labels: usize| {
        Vec::from_iter((0..20).flat_map(|index| vec![index % 2; labels + 3 * 32 * 32]))
    };
    let text = "to be, or not to be ".repeat(200);
    match data_set {
        DataSet::Mnist | DataSet::FashionMnist => {
            for split in ["train", "t10k"] {
                for part in ["images-idx3", "labels-idx1"] {
                    let file = format!("{split}-{part}-ubyte.gz");
                    let sample = crate::repository().join("crates/gradkiln/sample").join(&file);
                    put(&file, &std::fs::read(sample).unwrap());
                }
            }
        }
        DataSet::Cifar10 => {
            (1..=5).for_each(|number| put(&format!("data_batch_{number}.bin"), &cifar(1)));
            put("test_batch.bin", &cifar(1));
        }
        DataSet::Cifar100 => ["train.bin", "test.bin"].iter().for_each(|file| put(file, &cifar(2))),
        DataSet::TinyShakespeare => put("input.txt", text.as_bytes()),
        DataSet::Enwik8 => put("enwik8", text.as_bytes()),
        other => panic!("{other} needs made-up files"),
    }
}

#[test]
fn each_trains_with_its_tuned_recipe_and_is_scored_by_its_name() {
    let desk = Desk::new();
    for &name in DataSet::ALL {
        fill_cache(&desk, name);
        let summary =
            desk.json(&format!("train --data {name} --max-steps 1 --batch-size 8 --out {name}"));
        assert_eq!(summary["steps"], 1, "{name}");
        assert!(desk.json(&format!("eval {name} --data {name}"))["eval/loss"].is_f64(), "{name}");
    }
}
