/* Looks at variables and values without running R code, by calls that differ between versions. */

#include <Rinternals.h>
#include <Rversion.h>

#if R_VERSION < R_Version(4, 5, 0)
#define R_ParentEnv ENCLOS
#endif

/* Gives NULL for an active binding, a missing argument or a promise that has not been forced. */
static SEXP settled_value(SEXP name, SEXP frame)
{
#if R_VERSION >= R_Version(4, 6, 0)
    R_BindingType_t type = R_GetBindingType(name, frame);
    int is_settled = type == R_BindingTypeValue || type == R_BindingTypeForced;
    return is_settled ? R_getVar(name, frame, FALSE) : NULL;
#else
    if (R_BindingIsActive(name, frame))
        return NULL;
    SEXP value = Rf_findVarInFrame(frame, name);
    if (TYPEOF(value) == PROMSXP)
        value = PRVALUE(value);
    return value == R_UnboundValue || value == R_MissingArg ? NULL : value;
#endif
}

/* Gives the value that `name` has as seen from `envir`, or NULL. `is_bound` says whether there is
   such a variable, and `is_plain` whether assigning it in `envir` can neither fail nor run code. */
SEXP rbc_inspect_variable(SEXP name, SEXP envir, int *is_bound, int *is_plain)
{
    SEXP frame = envir;
    while (frame != R_EmptyEnv && !R_existsVarInFrame(frame, name))
        frame = R_ParentEnv(frame);
    *is_bound = frame != R_EmptyEnv;
    if (*is_bound && frame == envir)
        *is_plain = !R_BindingIsActive(name, envir) && !R_BindingIsLocked(name, envir);
    else
        *is_plain = envir != R_EmptyEnv && !R_EnvironmentIsLocked(envir);
    return *is_bound ? settled_value(name, frame) : NULL;
}

SEXP rbc_parent_environment(SEXP envir)
{
    return R_ParentEnv(envir);
}

int rbc_has_attributes(SEXP value)
{
#if R_VERSION >= R_Version(4, 5, 0)
    return ANY_ATTRIB(value);
#else
    return ATTRIB(value) != R_NilValue;
#endif
}
