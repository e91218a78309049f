//! Sets given as lists of variant IDs, with their weights, annotations and masks.

use hashbrown::{HashMap, HashSet};

use super::{Format, Layout, Role};
use crate::runtime::Monitor;
use crate::text::{Line, Piece, Strings, quoted};
use crate::{Error, Kind, Result};

/// Sets, one after the other.
#[derive(Debug, Default)]
pub struct Members {
    pub name: Strings,
    pub size: Vec<i32>,
    pub ids: Strings,
    /// Parallel to `ids`, or empty.
    pub weights: Vec<f64>,
}

/// A name for the variants that carry any of some labels.
pub struct Mask {
    pub name: String,
    pub labels: Vec<String>,
}

#[derive(Default)]
struct Set<'a> {
    name: &'a str,
    ids: Vec<&'a str>,
    /// Each of these two is parallel to `ids`, or empty.
    labels: Vec<&'a str>,
    weights: Vec<f64>,
}

/// Sets in the order of their first mention.
#[derive(Default)]
struct Sets<'a> {
    sets: Vec<Set<'a>>,
    index: HashMap<&'a str, usize>,
    latest: usize,
}

impl<'a> Sets<'a> {
    fn named(&mut self, name: &'a str) -> &mut Set<'a> {
        if self.sets.get(self.latest).is_none_or(|set| set.name != name) {
            self.latest = *self.index.entry(name).or_insert(self.sets.len());
            if self.latest == self.sets.len() {
                self.sets.push(Set { name, ..Set::default() });
            }
        }
        &mut self.sets[self.latest]
    }
}

pub fn read(
    layout: &Layout<'_>,
    format: Format,
    annotations: Option<&Layout<'_>>,
    masks: &[Mask],
    monitor: &Monitor,
) -> Result<Members> {
    let mut sets = Sets::default();
    if format == Format::Saige {
        // Its lines depend on those before them.
        sets = parse(layout, format, layout.text.whole(), monitor)?;
    } else {
        let pieces = layout.text.parse_pieces(|piece| parse(layout, format, piece, monitor))?;
        for mut set in pieces.into_iter().flat_map(|piece| piece.sets) {
            sets.named(set.name).ids.append(&mut set.ids);
        }
    }
    let mut sets = sets.sets;
    check_complete(layout, &sets)?;
    let labels = match annotations {
        Some(annotations) => annotate(annotations, &mut sets, monitor)?,
        None => sets.iter().flat_map(|set| &set.labels).copied().collect(),
    };
    check_masks(masks, &labels)?;
    flatten(&sets, masks)
}

fn parse<'a>(
    layout: &Layout<'a>,
    format: Format,
    piece: Piece<'a>,
    monitor: &'a Monitor,
) -> Result<Sets<'a>> {
    let (mut sets, mut fields) = (Sets::default(), Vec::new());
    let [set, variant] = layout.columns([Role::Set, Role::Variant]).unwrap_or([0, 1]);
    for line in layout.records_in(piece, monitor) {
        let line = line?;
        match format {
            Format::SetId => {
                let described = "a SetID file has 2 (set and variant)";
                line.expect(layout.separator, 2..=2, described, &mut fields)?;
                sets.named(fields[set]).ids.push(fields[variant]);
            }
            Format::Regenie => {
                let described = "a regenie set list has 4 (set, chromosome, position, variants)";
                line.expect(layout.separator, 4..=4, described, &mut fields)?;
                line.position(fields[2])?;
                sets.named(fields[0])
                    .ids
                    .extend(fields[3].split(',').map(str::trim).filter(|id| !id.is_empty()));
            }
            _ => {
                let described = "a SAIGE group file has a set, var, anno or weight, and values";
                line.expect(layout.separator, 3..=usize::MAX, described, &mut fields)?;
                add_saige_line(&line, &fields, sets.named(fields[0]))?;
            }
        }
    }
    Ok(sets)
}

fn add_saige_line<'a>(line: &Line<'a>, fields: &[&'a str], set: &mut Set<'a>) -> Result<()> {
    let (kind, values, name) = (fields[1], &fields[2..], quoted(set.name));
    if kind != "var" && values.len() != set.ids.len() {
        let (found, listed) = (values.len(), set.ids.len());
        return Err(line.error(format!("has {found} values, but {name} lists {listed} variants.")));
    }
    match kind {
        "var" if set.ids.is_empty() => set.ids = values.to_vec(),
        "anno" if set.labels.is_empty() => set.labels = values.to_vec(),
        "weight" if set.weights.is_empty() => {
            set.weights = values.iter().map(|value| weight(line, value)).collect::<Result<_>>()?;
        }
        "var" | "anno" | "weight" => {
            return Err(line.error(format!("is a second {kind} line for {name}.")));
        }
        _ => {
            return Err(
                line.error(format!("has {} in place of var, anno or weight.", quoted(kind)))
            );
        }
    }
    Ok(())
}

fn weight(line: &Line<'_>, field: &str) -> Result<f64> {
    let weight = field.parse().ok().filter(|weight: &f64| weight.is_finite() && *weight >= 0.0);
    weight.ok_or_else(|| {
        line.error(format!("has {} for a weight, not a number from 0 up.", quoted(field)))
    })
}

/// All sets have annotations, or none; likewise weights.
fn check_complete(layout: &Layout<'_>, sets: &[Set<'_>]) -> Result<()> {
    let check = |kind: &str, lacks: fn(&Set<'_>) -> bool| match sets.iter().find(|set| lacks(set)) {
        Some(set) if !sets.iter().all(lacks) => {
            let name = quoted(set.name);
            Err(layout.text.error(format!("the set {name} has no {kind} line, but others do.")))
        }
        _ => Ok(()),
    };
    check("anno", |set| set.labels.is_empty())?;
    check("weight", |set| set.weights.is_empty())
}

/// Labels each member from a regenie annotation file, and gives all the labels there are.
fn annotate<'a>(
    layout: &Layout<'a>,
    sets: &mut [Set<'a>],
    monitor: &'a Monitor,
) -> Result<HashSet<&'a str>> {
    let described = "regenie annotations have 3 (variant, set, label), or 4 with a domain";
    let (mut labels, mut fields, mut count) = (HashMap::new(), Vec::new(), 3..=4);
    for line in layout.records(monitor) {
        let line = line?;
        line.expect(layout.separator, count, described, &mut fields)?;
        count = fields.len()..=fields.len();
        let label = fields[fields.len() - 1];
        if labels.insert((fields[1], fields[0]), label).is_some_and(|earlier| earlier != label) {
            let (id, set) = (quoted(fields[0]), quoted(fields[1]));
            return Err(line.error(format!("gives {id} a second label in {set}.")));
        }
    }
    let mut matched = false;
    for set in sets.iter_mut() {
        let label = |id| {
            labels.get(&(set.name, id)).inspect(|_| matched = true).map_or("NULL", |label| *label)
        };
        set.labels = set.ids.iter().copied().map(label).collect();
    }
    if !matched {
        let (id, set) = (quoted(sets[0].ids.first().unwrap_or(&"")), quoted(sets[0].name));
        return Err(layout
            .text
            .error(format!("it annotates no listed variant, such as {id} in {set}.")));
    }
    // As in regenie, a mask can ask for the variants without a label.
    Ok(labels.into_values().chain(["NULL"]).collect())
}

fn check_masks(masks: &[Mask], labels: &HashSet<&str>) -> Result<()> {
    for mask in masks {
        let Some(label) = mask.labels.iter().find(|label| !labels.contains(label.as_str())) else {
            continue;
        };
        let mut known: Vec<_> = labels.iter().map(quoted).collect();
        known.sort();
        known.truncate(20);
        let advice = match known.is_empty() {
            true => "There are no annotations: give `annotations` with a regenie set list.".into(),
            false => format!("The labels include {}.", known.join(", ")),
        };
        let (name, label) = (quoted(&mask.name), quoted(label));
        let message =
            format!("The mask {name} asks for {label}, which no annotation carries. {advice}");
        return Err(Error::new(Kind::Argument, message));
    }
    Ok(())
}

/// With masks, each set becomes one set for each mask, called `set.mask`.
fn flatten(sets: &[Set<'_>], masks: &[Mask]) -> Result<Members> {
    let mut members = Members::default();
    let mut add = |name: &str, set: &Set<'_>, mask: Option<&Mask>| {
        let mut size = 0;
        for (at, id) in set.ids.iter().enumerate() {
            if mask.is_none_or(|mask| mask.labels.iter().any(|label| label == set.labels[at])) {
                members.ids.push(id)?;
                members.weights.extend(set.weights.get(at));
                size += 1;
            }
        }
        members.size.push(size);
        members.name.push(name)
    };
    for set in sets {
        if masks.is_empty() {
            add(set.name, set, None)?;
        }
        for mask in masks {
            add(&format!("{}.{}", set.name, mask.name), set, Some(mask))?;
        }
    }
    Ok(members)
}

/// A regenie mask file.
pub fn read_masks(layout: &Layout<'_>, monitor: &Monitor) -> Result<Vec<Mask>> {
    let described = "a mask file has 2 (a name, and labels joined by commas)";
    let (mut masks, mut names, mut fields) = (Vec::new(), HashSet::new(), Vec::new());
    for line in layout.records(monitor) {
        let line = line?;
        line.expect(layout.separator, 2..=2, described, &mut fields)?;
        if !names.insert(fields[0]) {
            return Err(line.error(format!("defines {} a second time.", quoted(fields[0]))));
        }
        let labels = fields[1].split(',').map(|label| label.trim().to_owned()).collect();
        masks.push(Mask { name: fields[0].to_owned(), labels });
    }
    Ok(masks)
}

/// A SKAT weight file: variant IDs, each once, and their weights.
pub fn read_weights(layout: &Layout<'_>, monitor: &Monitor) -> Result<(Strings, Vec<f64>)> {
    let (mut ids, mut weights, mut fields) = (Strings::default(), Vec::new(), Vec::new());
    let mut seen = HashMap::new();
    for line in layout.records(monitor) {
        let line = line?;
        line.expect(
            layout.separator,
            2..=2,
            "a weight file has 2 (variant and weight)",
            &mut fields,
        )?;
        let weight = weight(&line, fields[1])?;
        match seen.insert(fields[0], weight) {
            None => {
                ids.push(fields[0])?;
                weights.push(weight);
            }
            Some(earlier) if earlier == weight => {}
            Some(_) => {
                return Err(line.error(format!("gives {} a second weight.", quoted(fields[0]))));
            }
        }
    }
    Ok((ids, weights))
}
