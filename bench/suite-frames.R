# Base R's operations on a small data frame under jit(), beside the packages that exist to replace
# them. Each time is for a loop of 1,000, so its milliseconds are one operation's microseconds.

set.seed(1)
people <- data.frame(
  id = 1:100, weight = stats::runif(100L), team = factor(sample(letters[1:4], 100L, TRUE)),
  joined = as.Date("2020-01-01") + 0:99
)
newcomer <- people[1L, ]

jobs <- list(
  "one row" = alist(
    R = people[i %% 100L + 1L, ], vctrs = vctrs::vec_slice(people, i %% 100L + 1L),
    collapse = collapse::ss(people, i %% 100L + 1L)
  ),
  "rows by a mask" = alist(
    R = people[people$weight > 0.5, ], vctrs = vctrs::vec_slice(people, people$weight > 0.5),
    collapse = collapse::ss(people, people$weight > 0.5)
  ),
  "subset()" = alist(
    R = subset(people, weight > 0.5, c(id, team)),
    collapse = collapse::fsubset(people, weight > 0.5, id, team)
  ),
  "transform()" = alist(
    R = transform(people, pounds = weight * 2.2),
    collapse = collapse::ftransform(people, pounds = weight * 2.2)
  ),
  "data.frame()" = alist(
    R = data.frame(id = i, weight = 0.5, name = "a"),
    vctrs = vctrs::data_frame(id = i, weight = 0.5, name = "a"),
    collapse = collapse::qDF(list(id = i, weight = 0.5, name = "a"))
  ),
  "rbind()" = alist(R = rbind(people, newcomer), vctrs = vctrs::vec_rbind(people, newcomer)),
  "split()" = alist(
    R = split(people, people$team)[["b"]],
    vctrs = with(vctrs::vec_split(people, people$team), val[[match("b", key)]]),
    collapse = collapse::rsplit(people, people$team)[["b"]]
  ),
  "assigning a row" = alist(
    R = {
      people[5L, ] <- newcomer
      people
    },
    vctrs = people <- vctrs::vec_assign(people, 5L, newcomer)
  )
)

repeated <- function(job) {
  compiler::cmpfun(eval(bquote(function() {
    for (i in 1:1000) result <- .(job)
    result
  }), list2env(list(people = people, newcomer = newcomer), parent = globalenv())))
}

# The peers number their rows afresh.
same_columns <- function(ours, theirs) identical(as.list(ours), as.list(theirs))

for (name in names(jobs)) {
  job <- jobs[[name]]
  loops <- lapply(job[names(job) == "R" | vapply(names(job), has_package, NA)], repeated)
  compare("jit(), data frames", name, c(list(rbc = jit(loops$R)), loops), same_columns)
}
