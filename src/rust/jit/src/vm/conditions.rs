//! The tests of `if`, `&&`, `||` and `switch()`. R has every case that may warn or fail.

use gnur::Instr;
use rir::{Operand, Switch};

use super::code::sexp;
use super::primitives::View;
use super::requests::CALL;
use super::value::Value;
use super::{Vm, world};
use crate::r::{Attempt, NA_INTEGER, kind};

/// A single logical or number as a logical.
fn truth_of(value: Value) -> Option<i32> {
    let view = View::of(value)
        .filter(|view| view.length == 1 && view.is_numeric() && !value.has_class())?;
    let number = view.double(0);
    Some(if number.is_nan() {
        NA_INTEGER
    } else {
        (number != 0.0).into()
    })
}

impl Vm {
    pub(super) fn condition(&mut self, test: Operand) -> Attempt<bool> {
        let [value] = self.fetch([test])?;
        let truth = match truth_of(value).filter(|&truth| truth != NA_INTEGER) {
            Some(truth) => truth,
            None => {
                let answer = self.run_snippet(|snippet| {
                    let target = snippet.label();
                    snippet
                        .operand(value)?
                        .emit(Instr::BrIfNot { call: CALL, target });
                    snippet
                        .emit(Instr::LdTrue)
                        .emit(Instr::Return)
                        .bind(target)
                        .emit(Instr::LdFalse);
                    Ok(())
                });
                answer?.as_int()
            }
        };
        self.registers().consume(test);
        Ok(truth != 0)
    }

    /// One side of `&&` or `||`, as a logical.
    pub(super) fn connective_operand(
        &mut self,
        from: Operand,
        is_and: bool,
        is_left: bool,
    ) -> Attempt<i32> {
        let [value] = self.fetch([from])?;
        let truth = match truth_of(value) {
            Some(truth) => truth,
            None => {
                let answer = self.run_snippet(|snippet| {
                    let target = snippet.label();
                    if !is_left {
                        snippet.emit(if is_and {
                            Instr::LdTrue
                        } else {
                            Instr::LdFalse
                        });
                    }
                    snippet.operand(value)?.emit(match (is_and, is_left) {
                        (true, true) => Instr::And1st { call: CALL, target },
                        (false, true) => Instr::Or1st { call: CALL, target },
                        (true, false) => Instr::And2nd { call: CALL },
                        (false, false) => Instr::Or2nd { call: CALL },
                    });
                    Ok(_ = snippet.bind(target))
                });
                answer?.as_int()
            }
        };
        self.registers().consume(from);
        Ok(truth)
    }

    pub(super) fn switch(&mut self, from: Operand, table: &'static Switch) -> Attempt<()> {
        let ([value], names) = (self.fetch([from])?, sexp(table.names));
        let view = View::of(value).filter(|view| view.length == 1 && !value.has_class());
        let known = match view.map(|view| view.element(0)) {
            Some(_) if value.kind() == kind::LIST => None,
            Some(element)
                if !names.is_null() && element.as_string().is_some_and(|name| name.is_ascii()) =>
            {
                let (cases, name) = (names.items(), element.sexp());
                // R matches a missing string to the case "NA", and only it knows that.
                let index = cases[..cases.len() - 1]
                    .iter()
                    .position(|&case| case == name);
                let is_known = name.bytes() != b"NA" && cases.len() == table.by_name.len();
                is_known.then(|| table.by_name[index.unwrap_or(cases.len() - 1)])
            }
            Some(element) if table.by_number.len() > 1 => {
                let index = element
                    .as_whole()
                    .map(|number| (number as usize).wrapping_sub(1));
                index.map(|index| table.by_number[index.min(table.by_number.len() - 1)])
            }
            _ => None,
        };
        let target = known.map_or_else(|| self.switch_in_r(value, table), Ok)?;
        self.registers().consume(from);
        self.jump(target);
        Ok(())
    }

    /// Each case of the snippet gives the target of that case here.
    fn switch_in_r(&mut self, value: Value, table: &'static Switch) -> Attempt<rir::Ip> {
        let heap = &world().heap;
        let targets = table.by_name.iter().chain(&table.by_number);
        let results = heap.vector(kind::LIST, targets.clone().count())?;
        for (index, &target) in targets.enumerate() {
            let _scope = super::heap::Scope::new();
            results.set_item(index, heap.boxed(Value::integer(target as i32))?);
        }
        let [by_name, by_number] =
            [&table.by_name, &table.by_number].map(|cases| heap.vector(kind::INTEGER, cases.len()));
        let tables = [by_name?, by_number?];
        let chosen = self.run_snippet(|snippet| {
            let [names, by_name, by_number] =
                [sexp(table.names), tables[0], tables[1]].map(|k| snippet.constant(k));
            snippet.operand(value)?.emit(Instr::Switch {
                call: CALL,
                names,
                by_name,
                by_number,
            });
            for (position, &result) in tables
                .iter()
                .flat_map(|cases| cases.slice_mut::<i32>())
                .zip(results.items())
            {
                *position = snippet.position();
                let value = snippet.constant(result);
                snippet.emit(Instr::LdConst { value }).emit(Instr::Return);
            }
            Ok(())
        })?;
        Ok(chosen.as_int() as rir::Ip)
    }
}
