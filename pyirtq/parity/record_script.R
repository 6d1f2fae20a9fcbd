# Runs the script at `path` and saves each top-level call of `packages` in `directory`, one file
# per call, so that the calls so far survive a timeout. Returns R's error message, or NULL.
local(envir = new.env(parent = baseenv()), function(path, directory, packages) {
  to_data <- getOption("pyirtq.to_data")
  generics <- c("coef", "logLik", "plot", "summary", "vcov")
  bindings <- list()
  call_count <- 0L
  is_recording <- FALSE
  process_id <- Sys.getpid()

  write_atomically <- function(value, name) {
    temporary_path <- file.path(directory, "incomplete")
    saveRDS(to_data(value), temporary_path, version = 2L, compress = FALSE)
    file.rename(temporary_path, file.path(directory, name))
  }

  # Return the line of the innermost running statement of the script that names `name`.
  find_line <- function(name) {
    references <- c(list(statement_reference), lapply(sys.calls(), attr, "srcref"))
    is_in_script <- function(reference) identical(attr(reference, "srcfile"), source_file)
    in_script <- Filter(is_in_script, references)
    for (reference in rev(in_script)) {
      lines <- tokens$line1[tokens$text == name]
      lines <- lines[lines >= reference[1L] & lines <= reference[3L]]
      if (length(lines)) return(lines[1L])
    }
    in_script[[length(in_script)]][1L]
  }

  # Return the indices of `arguments`, named by the formals of the method that will receive them.
  match_arguments <- function(original, name, arguments) {
    indices <- stats::setNames(as.list(seq_along(arguments)), names(arguments))
    index_call <- as.call(c(as.name(name), indices))
    match_to <- function(definition) unlist(as.list(match.call(definition, index_call))[-1L])
    matched <- match_to(original)
    if (!length(matched) || !"UseMethod" %in% all.names(body(original))) return(matched)
    methods <- paste0(name, ".", c(class(arguments[[matched[[1L]]]]), "default"))
    method <- Find(is.function, mget(methods, environment(original), ifnotfound = list(NULL)))
    if (is.null(method)) matched else match_to(method)
  }

  # Return the bytes of a file argument as integers, which the bridge can transfer.
  read_file_argument <- function(value) {
    if (isS4(value)) return(as.integer(serialize(value, NULL)))
    if (is.character(value) && length(value) == 1L && utils::file_test("-f", value)) {
      as.integer(readBin(value, "raw", file.size(value)))
    }
  }

  # Inside a recorded call the namespaces hold the original functions, so R's time is its own.
  set_recording <- function(value) {
    is_recording <<- value
    for (binding in bindings) {
      unlockBinding(binding$name, binding$namespace)
      assign(binding$name, if (value) binding$original else binding$wrapper, binding$namespace)
      lockBinding(binding$name, binding$namespace)
    }
  }

  record_call <- function(original, package, name, arguments, call, expressions) {
    version <- getNamespaceVersion(package)[[1L]]
    record <- list(package = package, version = version, name = name, line = find_line(name))
    indices <- tryCatch(match_arguments(original, name, arguments), error = function(e) NULL)
    record$arguments <- stats::setNames(arguments[indices], names(indices))
    record$expressions <- vapply(expressions[indices], deparse, "", nlines = 1L, USE.NAMES = FALSE)

    # A function cannot be transferred, but its arguments and values can.
    samples <- list()
    if (name == "bisection" && is.function(record$arguments$.fun)) {
      objective <- record$arguments$.fun
      arguments[[indices[[".fun"]]]] <- function(...) {
        value <- objective(...)
        if (...length()) samples[[length(samples) + 1L]] <<- list(x = ..1, y = value)
        value
      }
    }
    if (!exists(".Random.seed", globalenv())) set.seed(NULL)
    seed <- globalenv()$.Random.seed
    warnings <- character()
    # The arguments are passed as symbols, since the originals deparse their own calls.
    symbols <- sprintf("arg%d", seq_along(arguments))
    variables <- stats::setNames(c(arguments, original), c(symbols, name))
    scope <- list2env(variables, parent = globalenv())
    symbolic_arguments <- stats::setNames(lapply(symbols, as.name), names(arguments))
    symbolic_call <- as.call(c(as.name(name), symbolic_arguments))

    set_recording(TRUE)
    on.exit(set_recording(FALSE))
    start <- Sys.time()
    outcome <- tryCatch(
      withCallingHandlers(
        withVisible(eval(symbolic_call, scope)),
        warning = function(w) warnings <<- c(warnings, conditionMessage(w))
      ),
      error = identity
    )
    record$seconds <- as.numeric(Sys.time() - start, units = "secs")
    has_failed <- inherits(outcome, "error")
    if (has_failed) record$error <- conditionMessage(outcome) else record$value <- outcome$value
    if (!identical(seed, globalenv()$.Random.seed)) record$seed <- seed
    record$file <- read_file_argument(record$arguments[[if (name == "bring.mirt") "x" else "file"]])
    record$samples <- lapply(c("x", "y"), function(key) unname(unlist(lapply(samples, `[[`, key))))
    record$warnings <- warnings
    call_count <<- call_count + 1L
    # irtQ's `summary` masks the base generic, and so receives other packages' objects too.
    methods <- paste0("summary.", class(record$arguments$object))
    is_foreign <- name == "summary" && !any(methods %in% names(asNamespace(package)))
    if (!is_foreign) write_atomically(record, sprintf("call-%09d.rds", call_count))

    if (has_failed) stop(outcome)
    value <- outcome$value
    has_own_call <- is.list(value) && is.call(value[["call"]]) &&
      all(all.vars(value$call) %in% symbols)
    if (has_own_call) value$call <- call
    if (outcome$visible) value else invisible(value)
  }

  make_wrapper <- function(original, package, name) {
    force(original)
    force(name)
    function(...) {
      is_internal <- is_recording || identical(topenv(parent.frame()), asNamespace(package))
      # A forked worker would overwrite the files of this process.
      if (is_internal || Sys.getpid() != process_id) return(original(...))
      frame <- environment()
      # An argument that is empty, or missing in the caller, is dropped.
      values <- lapply(seq_len(...length()), function(index) {
        symbol <- as.name(paste0("..", index))
        if (!eval(call("missing", symbol), frame)) return(list(eval(symbol, frame)))
        tryCatch(list(eval(symbol, frame)), error = function(e) NULL)
      })
      passed <- lengths(values) > 0L
      arguments <- stats::setNames(lapply(values[passed], `[[`, 1L), ...names()[passed])
      expressions <- as.list(substitute(list(...)))[-1L][passed]
      record_call(original, package, name, arguments, sys.call(), expressions)
    }
  }

  instrument_package <- function(package, ...) {
    namespace <- asNamespace(package)
    for (name in getNamespaceExports(package)) {
      original <- get0(name, namespace, mode = "function", inherits = FALSE)
      if (is.null(original)) next
      wrapper <- make_wrapper(original, package, name)
      binding <- list(name = name, namespace = namespace, original = original, wrapper = wrapper)
      bindings[[length(bindings) + 1L]] <<- binding
      # The user's profile may have attached the package already.
      if (paste0("package:", package) %in% search()) {
        attached <- as.environment(paste0("package:", package))
        unlockBinding(name, attached)
        assign(name, wrapper, attached)
      }
    }
    set_recording(FALSE)
    methods <- getNamespaceInfo(package, "S3methods")
    for (row in which(methods[, 1L] %in% setdiff(generics, getNamespaceExports(package)))) {
      wrapper <- make_wrapper(get(methods[[row, 3L]], namespace), package, methods[[row, 1L]])
      registerS3method(methods[[row, 1L]], methods[[row, 2L]], wrapper, asNamespace("stats"))
    }
  }

  for (package in packages) {
    if (isNamespaceLoaded(package)) instrument_package(package)
    setHook(packageEvent(package, "onLoad"), instrument_package)
  }
  stop_script <- function(save = "default", status = 0, runLast = TRUE) {
    invokeRestart("end_script", if (status != 0) paste("The script quit with status", status))
  }
  attach(list(q = stop_script, quit = stop_script), name = "pyirtq", warn.conflicts = FALSE)
  options(device = function(...) grDevices::pdf(NULL))

  withRestarts(
    tryCatch({
      statements <- parse(path, keep.source = TRUE, encoding = "UTF-8")
      source_file <- attr(statements, "srcfile")
      tokens <- utils::getParseData(statements)
      for (statement_index in seq_along(statements)) {
        statement_reference <- attr(statements, "srcref")[[statement_index]]
        write_atomically(statement_reference[1L], "line.rds")
        output <- withVisible(eval(statements[statement_index], globalenv()))
        if (output$visible) eval(quote(base::print(x)), list(x = output$value), globalenv())
      }
      NULL
    }, error = conditionMessage),
    end_script = identity
  )
})
