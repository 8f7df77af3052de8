# Builds a binary search tree of nested lists, then measures it by recursion.
insert <- function(node, key) {
  if (is.null(node)) return(list(key = key, left = NULL, right = NULL))
  if (key < node$key) node$left <- insert(node$left, key) else node$right <- insert(node$right, key)
  node
}

height <- function(node) if (is.null(node)) 0 else 1 + max(height(node$left), height(node$right))

f <- function(keys) {
  tree <- NULL
  for (key in keys) tree <- insert(tree, key)
  height(tree)
}

make_args <- function(scale = 1) list(keys = runif(round(8000 * scale)))
