//! Null models of the set tests, to and from R.

use std::borrow::Cow;

use extendr_api::prelude::*;
use genokern_core::Result;
use genokern_core::linalg::tiled::column;
use genokern_core::null::{
    self, Data, Families, Fit, Kinship, Link, Model, Response, Trait, Whitener,
};

use crate::args::{Args, require};
use crate::job::{start, task};
use crate::reply::{from_one, matrix, reply, unless_empty};

#[derive(Clone, Copy)]
enum Kind {
    Quantitative,
    Levels(Link),
    Survival,
}

const KINDS: [(&str, Kind); 5] = [
    ("quantitative", Kind::Quantitative),
    ("case-control", Kind::Levels(Link::Logit)),
    ("tied", Kind::Levels(Link::Probit)),
    ("ordered", Kind::Levels(Link::Probit)),
    ("survival", Kind::Survival),
];

fn response<'r>(args: &Args<'r>, n: usize) -> Result<Response<'r>> {
    let all = args.matrices("y")?;
    require(!all.is_empty() && all.iter().all(|y| y.nrows() == n))?;
    Ok(match args.choice("kind", &KINDS)? {
        Kind::Quantitative => Response::Quantitative(all.iter().map(|&y| column(y, 0)).collect()),
        Kind::Levels(link) => Response::Levels(column(all[0], 0), link),
        Kind::Survival => {
            Response::Survival { times: column(all[0], 0), events: column(all[0], 1) }
        }
    })
}

fn kinship<'r>(args: &Args<'r>, n: usize) -> Result<Kinship<'r>> {
    let (first, second) = (args.offsets("first", n)?, args.offsets("second", n)?);
    Ok(Kinship { first, second, values: args.doubles("values")? })
}

#[extendr]
fn fit_null(args: List) -> Robj {
    start(args, |args| {
        let x = args.matrix("x")?;
        let data = Data {
            response: response(args, x.nrows())?,
            x,
            offset: args.or_empty("offset", Args::doubles)?,
            kinship: args.maybe("kinship", |args, name| kinship(&args.list(name)?, x.nrows()))?,
            robust: args.flag("robust")?,
            budget: args.number("budget")?,
        };
        let order = args.offsets("order", x.nrows())?;
        task(
            move |monitor| null::fit_in_order(&data, &order, monitor),
            |fits| List::from_values(fits.into_iter().map(fit_value)),
        )
    })
}

fn fit_value(fit: Fit) -> List {
    let Families { rows, sizes, roots, precisions } = fit.whitener.families;
    let families = (!rows.is_empty()).then(|| {
        let sizes: Vec<i32> = sizes.iter().map(|&size| size as i32).collect();
        list!(rows = from_one(&rows), sizes = sizes, roots = &*roots, precisions = &*precisions)
    });
    let law = fit.law.map(|law| {
        list!(values = matrix(law.values.as_ref()), chances = matrix(law.chances.as_ref()))
    });
    let slopes = faer::MatRef::from_row_major_slice(fit.slopes.as_flattened(), fit.slopes.len(), 2);
    list!(
        basis = matrix(fit.basis.as_ref()),
        deviation = unless_empty(&fit.whitener.deviation),
        families = families.map_or(Robj::from(()), Robj::from),
        share = fit.share,
        resemblance = fit.resemblance,
        residuals = List::from_values(fit.residuals),
        law = law.map_or(Robj::from(()), Robj::from),
        squares = fit.squares.map_or(Robj::from(()), |squares| fit_value(*squares).into()),
        slopes = matrix(slopes)
    )
}

/// What `null_model()` describes.
pub fn model<'r>(args: &Args<'r>, n: usize, robust: bool) -> Result<Model<'r>> {
    let sized = |args: &Args<'r>, name: &str| {
        args.doubles(name).and_then(|all| require(all.len() == n).map(|()| all))
    };
    let one_trait = |args: &Args<'r>| {
        Ok(Trait { residuals: sized(args, "residuals")?, values: args.maybe("values", sized)? })
    };
    let law = args.maybe("law", |args, name| {
        args.list(name).and_then(|law| Ok([law.matrix("values")?, law.matrix("chances")?]))
    })?;
    let (basis, deviation) = (args.matrix("basis")?, args.or_empty("deviation", sized)?);
    require(
        basis.nrows() == n
            && law.map_or(deviation.is_empty(), |law| {
                law.iter().all(|part| part.nrows() == n) && !deviation.is_empty()
            }),
    )?;
    let families = args.or_empty("families", |args, name| families(&args.list(name)?, n))?;
    Ok(Model {
        basis,
        whitener: Whitener::new(Cow::Borrowed(deviation), families, n),
        traits: args.each("traits", one_trait)?,
        law,
        squares: args
            .maybe("squares", |args, name| model(&args.list(name)?, n, robust).map(Box::new))?,
        cases: args.maybe("cases", sized)?,
        robust,
        resemblance: args.number("resemblance")?,
    })
}

fn families<'r>(args: &Args<'r>, n: usize) -> Result<Families<'r>> {
    Ok(Families {
        rows: args.offsets("rows", n)?,
        sizes: args.ranges("sizes")?.iter().map(ExactSizeIterator::len).collect(),
        roots: args.doubles("roots")?.into(),
        precisions: args.doubles("precisions")?.into(),
    })
}

#[extendr]
fn family_labels(args: List) -> Robj {
    reply(args, |args| {
        let n = args.count("n")?;
        let (first, second) = (args.offsets("first", n)?, args.offsets("second", n)?);
        Ok(crate::reply::from_one(&null::family_labels(&first, &second, n)))
    })
}

extendr_module! {
    mod null;
    fn fit_null;
    fn family_labels;
}
