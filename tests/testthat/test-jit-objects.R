test_that("generated loops over objects give R's values, attributes and conditions", {
  for (seed in seq_len(scaled(60))) {
    set.seed(seed)
    expect_shortcut(object_program(), draw_objects, 3L, share = 0)
  }
})
