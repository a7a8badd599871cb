//! `tabm` on a table's columns.

use gradkiln_backend::tch::CModule;
use gradkiln_backend::{Device, ModuleT, Params, Result, Tensor};
use gradkiln_models::layers::Columns;
use gradkiln_models::networks::{TableArchitecture, Tabm};

use crate::{assert_close, assert_refused, fixture, formula, seeded};

#[derive(serde::Deserialize)]
struct Case {
    options: Tabm,
    columns: Columns,
    rows: Vec<Vec<Option<f32>>>,
    logits: Vec<f64>,
}

impl Case {
    fn recorded() -> Self {
        fixture("tables.json").remove(0)
    }

    fn build(&self) -> Result<(Params, Box<dyn ModuleT>)> {
        let mut params = Params::new(Device::Cpu);
        let network = self.options.build_for_columns(&mut params, &self.columns, 10)?;
        formula::fill(&params);
        Ok((params, network))
    }

    fn rows(&self) -> Tensor {
        let cells = self.rows.iter().flatten().map(|cell| cell.unwrap_or(f32::NAN));
        Tensor::from_slice(&Vec::from_iter(cells)).view([self.rows.len() as i64, -1])
    }
}

#[test]
fn numbers_categories_and_texts_give_pytorchs_logits_also_when_traced() -> Result<()> {
    let (_generator, case) = (seeded(0), Case::recorded());
    let ((params, network), expected) = (case.build()?, Tensor::from_slice(&case.logits));
    assert_close(&network.forward_t(&case.rows(), false), &expected, 1e-4, "the network");

    let file = tempfile::NamedTempFile::new().unwrap();
    let first = case.rows().narrow(0, 0, 1);
    params.export(file.path(), &first, |rows| network.forward_t(rows, false))?;
    let traced = CModule::load(file.path())?.forward_ts(&[case.rows()])?;
    assert_close(&traced, &expected, 1e-4, "its trace");
    Ok(())
}

#[test]
fn in_training_the_members_take_turns_so_that_two_copies_of_a_row_meet_all_four() -> Result<()> {
    let (_generator, case) = (seeded(0), Case::recorded());
    let outputs =
        case.build()?.1.forward_t(&case.rows().repeat_interleave_self_int(2, 0, None), true);
    assert_eq!(outputs.size(), [10, 2, 10]);
    let means = outputs.view([5, 4, 10]).mean_dim(1, false, None);
    assert_close(&means, &Tensor::from_slice(&case.logits), 1e-4, "the members' mean");
    Ok(())
}

#[test]
fn knots_span_the_values_that_are_there_and_count_them() -> Result<()> {
    let rows = [[3.0, 7.0], [f32::NAN, 7.0], [1.0, 7.0], [3.0, 7.0]];
    let numbers = Columns::of_numbers(&Tensor::from_slice2(&rows))?.numbers;
    assert_eq!((&numbers[0].knots[..], &numbers[0].counts[..]), (&[1.0, 3.0][..], &[1, 2][..]));
    assert_eq!((numbers[1].knots[0], &numbers[1].counts[..]), (7.0, &[4, 0][..]));
    Ok(())
}

#[test]
fn damaged_columns_and_members_that_cannot_take_turns_are_refused() {
    let (_generator, mut case) = (seeded(0), Case::recorded());
    case.options.members_per_example = Some(3);
    assert_refused(case.build(), &["`members`", "multiple"]);
    let mut case = Case::recorded();
    case.columns.numbers[0].knots.reverse();
    assert_refused(case.build(), &["ascending knots"]);
}
