//! Which of the helpers that are not pure any thread may call.

use super::distributions::c::*;
use super::maths::c::*;
use super::reductions::first_of_truth;
use crate::r::ffi::rbc_product;
use crate::run::sums;

/// These only read their arguments. R's own are called only behind guards that keep them from warning.
pub fn is_thread_safe(helper: *const ()) -> bool {
    let own = [
        sums::sum as _,
        sums::mean as _,
        rbc_product as _,
        first_of_truth as _,
    ];
    let special = [Rf_gammafn, Rf_lgammafn, Rf_digamma, Rf_trigamma, Rf_lbeta];
    let continuous = [Rf_dgamma, Rf_dbeta, Rf_dchisq, Rf_dt, Rf_df];
    let discrete = [Rf_dbinom, Rf_dpois, Rf_dgeom, Rf_dnbinom, Rf_dnbinom_mu];
    let mut rs = [special, continuous, discrete].into_iter().flatten();
    own.contains(&helper) || rs.any(|routine| routine as *const () == helper)
}
