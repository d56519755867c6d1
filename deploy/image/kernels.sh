# Kernels are cached by the exact CPU, and an image seldom runs where it was built. So the build and
# every start name a level that most servers reach. Any other CPU compiles at the start, as it does
# with NUMBA_CPU_NAME=host.
if [ "${NUMBA_CPU_NAME:-}" = host ]; then
    unset NUMBA_CPU_NAME
elif [ "$(uname -m)" = aarch64 ]; then
    export NUMBA_CPU_NAME=generic NUMBA_CPU_FEATURES=
elif ld.so --help | grep -q 'x86-64-v3 (supported'; then
    # The kernels use BMI2 only if it is named. AMD's CPUs before Zen 3 have it, but very slowly.
    if grep -Eq '^cpu family\s*: (21|23|24)$' /proc/cpuinfo; then bmi2=; else bmi2=+bmi2; fi
    export NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES="${NUMBA_CPU_FEATURES-$bmi2}"
fi
