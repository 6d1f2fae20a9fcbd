# Evaluates a call tree from calls.py. `timer` is the source of a function that receives the
# root call as a closure; without it, the call runs once.
function(tree, seed, number_pattern, timer = NULL) {
  previous_options <- options(width = 10000L)
  on.exit(options(previous_options))

  steps <- list(
    attribute = attr,
    component = function(result, key) result[[key]],
    list = list,
    numbers_in = function(lines) {
      as.numeric(unlist(regmatches(lines, gregexpr(number_pattern, lines, perl = TRUE))))
    },
    printed = function(result, ...) {
      report <- paste(utils::capture.output(print(result, ...)), collapse = "\n")
      report <- sub("(?s)\\A\nCall:\n.*?\n\n", "", report, perl = TRUE)
      report <- gsub("(?m)^   - .*\n", "", report, perl = TRUE)
      trimws(strsplit(trimws(report, whitespace = "\n"), "\n")[[1L]], "right")
    },
    saved = readRDS,
    without = function(lines, pattern) lines[!grepl(pattern, lines, perl = TRUE)],
    written = function(path, call) readLines(path)
  )

  # Python's names have underscores where R's, in the function or its methods, may have dots.
  restore_r_names <- function(names, name, package) {
    namespace <- asNamespace(package)
    methods <- mget(ls(namespace, pattern = paste0("^", name, "($|\\.)")), namespace)
    formal_names <- as.character(unlist(lapply(methods, function(f) names(formals(f)))))
    indices <- match(names, sub("^_", "", chartr(".", "_", formal_names)))
    dots_names <- if (package == "irtQ") chartr("_", ".", names) else names
    ifelse(is.na(indices), dots_names, formal_names[indices])
  }

  prepare_call <- function(node) {
    values <- lapply(node$arguments, evaluate_node)
    labels <- names(values)
    if (nzchar(node$package)) {
      callee <- getExportedValue(node$package, node$name)
      labels <- restore_r_names(labels, node$name, node$package)
      # irtQ has its own summary generic, which base R's doesn't reach.
      if (node$name == "summary" && isNamespaceLoaded("irtQ") &&
          paste0("summary.", class(values[[1L]])[1L]) %in% names(asNamespace("irtQ"))) {
        callee <- irtQ::summary
      }
    } else {
      callee <- steps[[node$name]]
    }
    # Arguments are passed by name, so that a result's `call` stays short.
    symbols <- sprintf("arg%d", seq_along(values))
    variables <- stats::setNames(c(values, callee), c(symbols, node$name))
    scope <- list2env(variables, parent = globalenv())
    arguments <- lapply(symbols, as.name)
    if (any(nzchar(labels))) names(arguments) <- labels
    call <- as.call(c(as.name(node$name), arguments))
    function() eval(call, scope)
  }

  evaluate_node <- function(node) {
    if (inherits(node, "pyirtq_code")) {
      return(eval(str2lang(node$code), globalenv()))
    }
    if (inherits(node, "pyirtq_call")) prepare_call(node)() else node
  }

  if (!is.null(seed)) set.seed(seed)
  if (is.null(timer)) evaluate_node(tree) else eval(str2lang(timer))(prepare_call(tree))
}
