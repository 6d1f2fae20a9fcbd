# The R side of the bridge. Its environment inherits from base, so that neither the user's
# profile nor a script can mask the functions that it calls.
local(envir = new.env(parent = baseenv()), {
  data_attributes <- c("names", "dim", "dimnames", "class", "levels", "row.names", "tzone", "units")

  # Return `x` with data only. The empty environment stands for any other object.
  to_data <- function(x) {
    if (is.null(x)) {
      return(NULL)
    }
    if (is.language(x)) {
      return(as.name(substr(paste(trimws(deparse(x, nlines = 20L)), collapse = " "), 1L, 2000L)))
    }
    if (isS4(x) || is.raw(x) || !(is.atomic(x) || is.list(x)) ||
        inherits(x, c("lm", "clm", "clmm", "ggplot"))) {
      return(emptyenv())
    }
    attributes(x) <- attributes(x)[intersect(names(attributes(x)), data_attributes)]
    if (!is.list(x)) {
      return(x)
    }
    components <- lapply(unclass(x), to_data)
    attributes(components) <- attributes(x)
    components
  }

  evaluate_request <- function(request) {
    do.call(eval(str2lang(request$code), globalenv()), request$arguments, quote = TRUE)
  }

  # Replace the request in the file `exchange_path` with the reply.
  serve <- function(exchange_path) {
    request <- readRDS(exchange_path)
    warnings <- character()
    error <- NULL
    value <- tryCatch(
      withCallingHandlers(
        to_data(evaluate_request(request)),
        warning = function(w) {
          warnings <<- c(warnings, conditionMessage(w))
          invokeRestart("muffleWarning")
        }
      ),
      error = function(e) {
        error <<- conditionMessage(e)
        NULL
      }
    )
    reply <- list(value = value, warnings = warnings, error = error)
    saveRDS(reply, exchange_path, version = 2L, compress = FALSE)
  }

  # Run the user's profile, which may set the library path, and return `serve`.
  function(profile_path, null_device) {
    paths <- setdiff(c(Sys.getenv("R_PROFILE_USER"), profile_path), c(null_device, ""))
    if (!length(paths)) paths <- c(".Rprofile", "~/.Rprofile")
    profile <- Find(file.exists, paths)
    if (!is.null(profile)) try(source(profile))
    options(pyirtq.to_data = to_data)
    serve
  }
})
