//! regenie's annotations, and the masks that choose among labelled variants.

use hashbrown::{HashMap, HashSet};

use super::Layout;
use super::members::{Set, listed, weight};
use crate::text::{Column, Strings, quoted};
use crate::{Error, Kind, Result};

/// As in regenie, a mask can ask for the variants without a label.
const UNLABELLED: &str = "NULL";

/// A name for the variants that carry any of some labels.
pub struct Mask {
    pub name: String,
    pub labels: Vec<String>,
}

/// Sets, one after the other.
#[derive(Debug, Default)]
pub struct Members {
    pub gene: Strings,
    /// Empty without masks.
    pub mask: Strings,
    pub size: Vec<i32>,
    pub ids: Strings,
    /// For each kind of weight, one for each of `ids`.
    pub weights: Vec<Vec<f64>>,
}

/// A regenie mask file.
pub fn read(layout: &mut Layout) -> Result<Vec<Mask>> {
    let mut masks: Vec<Mask> = Vec::new();
    layout.for_each((2..=usize::MAX, "a mask file has a name and its labels"), |row| {
        if masks.iter().any(|mask| mask.name == row[0]) {
            return Err(row.error(format!("defines {} a second time.", quoted(&row[0]))));
        }
        masks.push(Mask {
            name: row[0].to_owned(),
            labels: listed(row, 1).map(String::from).collect(),
        });
        Ok(())
    })?;
    Ok(masks)
}

/// Labels and weighs each member, from rows of a variant, its set, an optional domain, its label
/// and any weights. Gives all the labels there are.
pub fn annotate(layout: &mut Layout, sets: &mut [Set]) -> Result<HashSet<String>> {
    let by_name: HashMap<String, usize> =
        sets.iter().enumerate().map(|(at, set)| (set.name.to_lowercase(), at)).collect();
    let exact: HashMap<String, usize> =
        sets.iter().enumerate().map(|(at, set)| (set.name.clone(), at)).collect();
    let mut found: Vec<HashMap<String, (String, Vec<f64>)>> = vec![HashMap::new(); sets.len()];
    let (mut labels, mut shape) = (HashSet::from([UNLABELLED.to_owned()]), None);
    let described =
        "regenie annotations have 3 (variant, set, label), or more with a domain or weights";
    layout.for_each((3..=usize::MAX, described), |row| {
        let first_weight =
            || (3..row.width()).find(|&at| row[at].parse::<f64>().is_ok()).unwrap_or(row.width());
        let (first_weight, width) = *shape.get_or_insert_with(|| (first_weight(), row.width()));
        row.expect(width..=width, "the first annotation has another number")?;
        let (label, weights) =
            (&row[first_weight - 1], (first_weight..width).map(|at| weight(row, at)));
        labels.get_or_insert_with(label, str::to_owned);
        let Some(&set) = exact.get(&row[1]) else {
            let twin = by_name.get(&row[1].to_lowercase()).map(|&at| quoted(&sets[at].name));
            return twin.map_or(Ok(()), |twin| {
                Err(row.error(format!(
                    "names the set {}, which the list calls {twin}.",
                    quoted(&row[1])
                )))
            });
        };
        let own = (label.to_owned(), weights.collect::<Result<_>>()?);
        if *found[set].entry_ref(&row[0]).or_insert_with(|| own.clone()) != own {
            return Err(row.error(format!(
                "gives {} a second label or weight in {}.",
                quoted(&row[0]),
                quoted(&row[1])
            )));
        }
        Ok(())
    })?;
    let mut matched = false;
    for (set, found) in sets.iter_mut().zip(found) {
        (set.labels, set.weights) =
            (Strings::default(), vec![Vec::new(); shape.map_or(0, |(first, width)| width - first)]);
        for at in 0..set.ids.count() {
            let own =
                found.get(&*String::from_utf8_lossy(set.ids.get(at))).inspect(|_| matched = true);
            set.labels.push(own.map_or(UNLABELLED, |own| &own.0))?;
            set.weights
                .iter_mut()
                .enumerate()
                .for_each(|(kind, all)| all.push(own.map_or(f64::NAN, |own| own.1[kind])));
        }
    }
    let example = sets
        .first()
        .map_or(String::new(), |set| format!(", such as those of {}", quoted(&set.name)));
    if matched {
        Ok(labels)
    } else {
        Err(layout.error(format!("it annotates no listed variant{example}.")))
    }
}

/// The labels that the sets came with.
pub fn own_labels(sets: &[Set]) -> HashSet<String> {
    let all: HashSet<&[u8]> =
        sets.iter().flat_map(|set| (0..set.labels.count()).map(|at| set.labels.get(at))).collect();
    all.into_iter().map(|label| String::from_utf8_lossy(label).into_owned()).collect()
}

/// A label that nothing carries is an error if it looks like a slip, and otherwise gets a note.
pub fn check(masks: &[Mask], labels: &HashSet<String>) -> Result<Vec<String>> {
    let mut known: Vec<&String> = labels.iter().collect();
    known.sort();
    let mut notes = Vec::new();
    for mask in masks {
        for label in mask.labels.iter().filter(|label| !labels.contains(*label)) {
            let asks = format!(
                "The mask {} asks for {}, which no annotation carries.",
                quoted(&mask.name),
                quoted(label)
            );
            let advice = match known.iter().find(|known| known.eq_ignore_ascii_case(label)) {
                Some(twin) => format!("They have {}.", quoted(twin)),
                None if known.is_empty() => {
                    "There are no annotations: give `annotations` with a regenie set list.".into()
                }
                None if mask.labels.iter().any(|label| labels.contains(label)) => {
                    notes.push(asks);
                    continue;
                }
                None => format!(
                    "The labels include {}.",
                    known.iter().take(20).map(quoted).collect::<Vec<_>>().join(", ")
                ),
            };
            return Err(Error::new(Kind::Argument, format!("{asks} {advice}")));
        }
    }
    Ok(notes)
}

/// With masks, each gene becomes one set for each mask.
pub fn apply(sets: &[Set], masks: &[Mask]) -> Result<Members> {
    let mut members = Members {
        weights: vec![Vec::new(); sets.first().map_or(0, |set| set.weights.len())],
        ..Members::default()
    };
    let choices: Vec<Option<&Mask>> =
        if masks.is_empty() { vec![None] } else { masks.iter().map(Some).collect() };
    for (set, mask) in sets.iter().flat_map(|set| choices.iter().map(move |mask| (set, mask))) {
        let is_chosen = |&at: &usize| {
            mask.is_none_or(|mask| {
                mask.labels.iter().any(|label| label.as_bytes() == set.labels.get(at))
            })
        };
        let before = members.ids.count();
        for at in (0..set.ids.count()).filter(is_chosen) {
            members.ids.push(set.ids.get(at))?;
            members.weights.iter_mut().zip(&set.weights).for_each(|(all, own)| all.push(own[at]));
        }
        members.size.push((members.ids.count() - before) as i32);
        members.gene.push(&set.name)?;
        mask.iter().try_for_each(|mask| members.mask.push(&mask.name))?;
    }
    Ok(members)
}
