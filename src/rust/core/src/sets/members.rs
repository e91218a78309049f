//! Sets given as lists of variant IDs, with their labels and weights.

use hashbrown::HashMap;

use super::format::is_old_saige;
use super::{Format, Layout, Role};
use crate::Result;
use crate::text::{Column, Record, Strings, quoted};

#[derive(Default)]
pub struct Set {
    pub name: String,
    pub ids: Strings,
    /// Parallel to `ids`, or empty.
    pub labels: Strings,
    /// For each kind of weight, one for each of `ids`.
    pub weights: Vec<Vec<f64>>,
}

/// Sets in the order of their first mention.
#[derive(Default)]
struct Sets {
    sets: Vec<Set>,
    index: HashMap<String, usize>,
    latest: usize,
}

impl Sets {
    fn named(&mut self, name: &str) -> &mut Set {
        if self.sets.get(self.latest).is_none_or(|set| set.name != name) {
            self.latest = *self.index.entry_ref(name).or_insert(self.sets.len());
            if self.latest == self.sets.len() {
                self.sets.push(Set { name: name.to_owned(), ..Set::default() });
            }
        }
        &mut self.sets[self.latest]
    }
}

pub fn read(layout: &mut Layout, format: Format) -> Result<Vec<Set>> {
    let mut sets = Sets::default();
    let [set, variant] =
        [(Role::Set, 0), (Role::Variant, 1)].map(|(role, at)| layout.column(role).unwrap_or(at));
    match format {
        Format::SetId => layout.for_each((2..=2, "a SetID file has 2 (set and variant)"), |row| {
            if row[set].is_empty() || row[variant].is_empty() {
                return Err(row.error("lacks its set or its variant."));
            }
            sets.named(&row[set]).ids.push(&row[variant])
        }),
        Format::Regenie => {
            let described = "a regenie set list has 4 (set, chromosome, position, variants)";
            layout.for_each((4..=usize::MAX, described), |row| {
                row.position(2)?;
                let ids = &mut sets.named(&row[0]).ids;
                listed(row, 3).try_for_each(|id| ids.push(id))
            })
        }
        _ => {
            let described = "a SAIGE group file has a set, var, anno or weight, and values";
            layout.for_each((2..=usize::MAX, described), |row| {
                add_saige_line(row, sets.named(&row[0]))
            })
        }
    }?;
    check_complete(layout, &sets.sets)?;
    Ok(sets.sets)
}

/// The items from one field on, which commas or blanks separate.
pub fn listed<'a>(row: &'a Record, first: usize) -> impl Iterator<Item = &'a str> {
    row.iter()
        .skip(first)
        .flat_map(|field| field.split(','))
        .map(str::trim)
        .filter(|item| !item.is_empty())
}

fn add_saige_line(row: &mut Record, set: &mut Set) -> Result<()> {
    row.loosen(usize::MAX);
    let (kind, first) = if is_old_saige(row) { ("var", 1) } else { (&row[1], 2) };
    let (found, known, name) = (row.count() - first, set.ids.count(), quoted(&set.name));
    let mut values = row.iter().skip(first);
    match kind {
        "anno" | "weight" if found != known => {
            Err(row.error(format!("has {found} values, but {name} lists {known} variants.")))
        }
        "var" if known == 0 => values.try_for_each(|id| set.ids.push(id)),
        "anno" if set.labels.count() == 0 => values.try_for_each(|label| set.labels.push(label)),
        "weight" if set.weights.is_empty() => {
            set.weights
                .push((first..row.count()).map(|at| weight(row, at)).collect::<Result<_>>()?);
            Ok(())
        }
        "var" | "anno" | "weight" => Err(row.error(format!("is a second {kind} line for {name}."))),
        _ => Err(row.error(format!("has {} in place of var, anno or weight.", quoted(kind)))),
    }
}

pub fn weight(row: &Record, at: usize) -> Result<f64> {
    let weight = row[at].parse().ok().filter(|weight: &f64| weight.is_finite() && *weight >= 0.0);
    weight.ok_or_else(|| {
        row.error(format!("has {} for a weight, not a number from 0 up.", quoted(&row[at])))
    })
}

/// All sets have annotations, or none; likewise weights.
fn check_complete(layout: &Layout, sets: &[Set]) -> Result<()> {
    let check = |kind: &str, lacks: fn(&Set) -> bool| match sets.iter().find(|set| lacks(set)) {
        Some(set) if !sets.iter().all(lacks) => Err(layout
            .error(format!("the set {} has no {kind} line, but others do.", quoted(&set.name)))),
        _ => Ok(()),
    };
    check("anno", |set| set.labels.count() == 0)?;
    check("weight", |set| set.weights.is_empty())
}

/// A table of variant IDs, each once, and their weights in the `named` columns. Without any, the
/// weights are in the column that is called so, or in the only other one.
pub fn read_weights(layout: &mut Layout, named: &[String]) -> Result<(Strings, Vec<Vec<f64>>)> {
    layout.skip_titles(|row| row.count() >= 2 && row[row.count() - 1].parse::<f64>().is_ok());
    let (id, columns) = (layout.column(Role::Variant).unwrap_or(0), weight_columns(layout, named)?);
    let (mut ids, mut weights, mut seen) =
        (Strings::default(), vec![Vec::new(); columns.len()], HashMap::new());
    layout.for_each((2..=2, "a weight file has 2 (variant and weight)"), |row| {
        let at = *seen.entry_ref(&row[id]).or_insert(ids.count());
        for (weights, &column) in weights.iter_mut().zip(&columns) {
            let weight = weight(row, column)?;
            weights.extend((at == ids.count()).then_some(weight));
            if weights[at] != weight {
                return Err(row.error(format!("gives {} a second weight.", quoted(&row[id]))));
            }
        }
        if at == ids.count() { ids.push(&row[id]) } else { Ok(()) }
    })?;
    Ok((ids, weights))
}

fn weight_columns(layout: &Layout, named: &[String]) -> Result<Vec<usize>> {
    let (headings, id) = (&layout.headings, layout.column(Role::Variant));
    let others: Vec<usize> =
        (0..headings.len()).filter(|&at| Some(at) != id && !headings[at].is_empty()).collect();
    let found = match (named, layout.column(Role::Weight), &others[..]) {
        ([], Some(only), _) | ([], None, &[only]) => Some(vec![only]),
        ([], None, []) => Some(vec![1]),
        ([], None, _) => None,
        _ => named.iter().map(|name| headings.iter().position(|heading| heading == name)).collect(),
    };
    let known: Vec<String> = others.iter().take(20).map(|&at| quoted(&headings[at])).collect();
    found.ok_or_else(|| {
        layout.error(format!(
            "name its weights with `columns`, among the headings {}.",
            known.join(", ")
        ))
    })
}
