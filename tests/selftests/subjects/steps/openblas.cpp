// SPDX-License-Identifier: GPL-2.0-or-later
// OpenBLAS at all three levels, with odd sizes so that the kernels' edge cases run too.
#include <cblas.h>

#include "workload.hpp"

int main() {
    openblas_set_num_threads(1);
    const auto bytes = noise(1 << 16);
    std::vector<double> a(bytes.begin(), bytes.end());
    for (double& value : a) {
        value = 1 + value / 256;
    }
    const std::vector<float> a_single(a.begin(), a.end());
    std::vector<double> c(a.size());
    std::vector<float> c_single(a.size());

    run_between_markers([&](int round) {
        const int n = 31 + 3 * round;
        const double* b = &a[n];
        for (const auto transpose : {CblasNoTrans, CblasTrans}) {
            cblas_dgemm(CblasColMajor, transpose, CblasNoTrans, n, n, n, 1, a.data(), n, b, n, 0.5,
                        c.data(), n);
            cblas_sgemm(CblasColMajor, CblasNoTrans, transpose, n, n, n, 1, a_single.data(), n,
                        &a_single[n], n, 0, c_single.data(), n);
            cblas_dgemv(CblasColMajor, transpose, n, n, 1, a.data(), n, b, 1, 0, c.data(), 1);
            cblas_sgemv(CblasColMajor, transpose, n, n, 1, a_single.data(), n, &a_single[n], 1, 0,
                        c_single.data(), 1);
        }
        cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, n, n / 2, 1,
                    a.data(), n, c.data(), n);
        cblas_zgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n / 2, n / 2, n / 2, b, a.data(), n,
                    b, n, b, c.data(), n);
        cblas_daxpy(n * n, 2, b, 1, c.data(), 1);
        require(cblas_ddot(n * n, a.data(), 1, b, 1) > 0, "ddot");
        require(cblas_sdot(n * n, a_single.data(), 1, &a_single[n], 1) > 0, "sdot");
        require(cblas_dnrm2(n * n, b, 1) > 0, "dnrm2");
        require(b[cblas_idamax(n * n, b, 1)] >= b[0], "idamax");
    });
}
