# Calls of functions that other people wrote, after the examples on their help pages. Each is named
# for the package that it needs.

valley <- function(x) sum(100 * (x[-1] - x[-length(x)]^2)^2 + (x[-length(x)] - 1)^2)
ratio <- function(d, w) sum(d$x * w) / sum(d$u * w)

small_packages <- alist(
  `pracma primes` = pracma::isprime(1:3000),
  `pracma factors` = lapply(10000:10200, pracma::factors),
  `pracma nelder_mead` = pracma::nelder_mead(valley, rep(0, 5)),
  `pracma hooke_jeeves` = pracma::hooke_jeeves(rep(0, 4), valley),
  `pracma ode45` = pracma::ode45(function(t, y) as.matrix(c(y[2], -y[1])), 0, 60, c(1, 0)),
  `pracma rk4` = pracma::rk4(function(x, y) y * (1 - y), 0, 10, 0.1, 5000),
  `pracma quadgk` = pracma::quadgk(function(x) sin(1 / x), 0.002, 1),
  `pracma romberg` = pracma::romberg(function(x) sqrt(x), 0, 1, maxit = 16),
  `pracma lu` = pracma::lu(diag(60) + 1 / outer(1:60, 1:60, "+")),
  `pracma rref` = pracma::rref(pracma::magic(41)),
  `pracma gramSchmidt` = pracma::gramSchmidt(diag(50) + 1 / outer(1:50, 1:50, "+")),
  `pracma sample_entropy` = pracma::sample_entropy(sin(1:300)),
  `pracma movavg` = pracma::movavg(sin(1:5000), 10, "w"),
  `pracma perms` = pracma::perms(1:7),
  `combinat permn` = combinat::permn(7),
  `combinat combn` = combinat::combn(18, 4),
  `combinat xsimplex` = combinat::xsimplex(5, 14),
  `numDeriv hessian` = numDeriv::hessian(function(x) sum(sin(x) * x^2), 1:12 / 3),
  `numDeriv jacobian` = numDeriv::jacobian(function(x) cumsum(exp(x)), 1:60 / 30),
  `boot boot` = boot::boot(boot::city, ratio, 3000, stype = "w")$t,
  `boot rows` = boot::boot(boot::city, function(d, i) stats::cor(d[i, ])[[2L]], 300)$t,
  `boot simplex` = boot::simplex(1:40, diag(40) + 0.01, rep(1, 40), maxi = TRUE)$soln,
  `codetools findGlobals` = codetools::findGlobals(stats::glm.fit),
  `codetools checkUsage` = codetools::checkUsage(stats::lm, report = invisible)
)

large_functions <- alist(
  `base strwrap` = strwrap(rep(paste(month.name, collapse = " "), 200), 30),
  `base merge` = merge(datasets::mtcars, datasets::mtcars, by = "gear"),
  `stats arima` = stats::arima(datasets::lh, c(2, 0, 1))$coef,
  `stats glm` = stats::glm(am ~ wt, stats::binomial, datasets::mtcars)$coefficients,
  `stats aggregate` = stats::aggregate(len ~ ., datasets::ToothGrowth, mean),
  `stats reshape` = stats::reshape(
    datasets::Indometh,
    direction = "wide", idvar = "Subject", timevar = "time"
  ),
  `stats medpolish` = stats::medpolish(datasets::volcano, trace.iter = FALSE)$overall,
  `MASS glm.nb` = MASS::glm.nb(Days ~ Sex + Age, MASS::quine)$theta,
  `MASS rlm` = MASS::rlm(stack.loss ~ ., datasets::stackloss)$coefficients,
  `nlme lme` = nlme::lme(distance ~ age, nlme::Orthodont, ~ 1 | Subject)$sigma,
  `survival coxph` = survival::coxph(survival::Surv(time, status) ~ age, survival::lung)$loglik,
  `tools toTitleCase` = tools::toTitleCase(rep("a bytecode toolchain and a machine for R", 20)),
  `utils combn` = utils::combn(16, 5),
  `utils str` = utils::capture.output(utils::str(list(datasets::iris, datasets::mtcars))),
  `compiler cmpfun` = class(compiler::cmpfun(as.function(as.list(stats::lm))))
)
