// A ViennaCL client: a dense product, and a sparse system solved by conjugate gradients, with asynchronous copies.
//
// usage: viennacl_solve ROUNDS
#define VIENNACL_WITH_OPENCL
#define CL_TARGET_OPENCL_VERSION 120
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <cstdio>
#include <cstdlib>
#include <map>
#include <vector>
#include <viennacl/compressed_matrix.hpp>
#include <viennacl/linalg/cg.hpp>
#include <viennacl/linalg/norm_2.hpp>
#include <viennacl/linalg/prod.hpp>
#include <viennacl/matrix.hpp>

int main(int count, char **arguments)
{
    const unsigned size = 20000, side = 256;
    if (count != 2)
        return fprintf(stderr, "usage: viennacl_solve ROUNDS\n"), 2;
    std::vector<std::map<unsigned, float>> rows(size);
    for (unsigned i = 0; i < size; i++) {
        rows[i][i] = 2.1f;
        rows[i][(i + 1) % size] = rows[i][(i + size - 1) % size] = -1;
    }
    viennacl::compressed_matrix<float> sparse;
    viennacl::copy(rows, sparse);
    viennacl::matrix<float> dense = viennacl::scalar_matrix<float>(side, side, 0.5f);
    viennacl::vector<float> right(size);
    std::vector<float> values(size);
    double sum = 0;
    for (int round = 0; round < atoi(arguments[1]); round++) {
        for (unsigned i = 0; i < size; i++)
            values[i] = float((i + round) % 7);
        viennacl::async_copy(values, right);
        viennacl::vector<float> solution = viennacl::linalg::solve(sparse, right, viennacl::linalg::cg_tag(1e-5, 100));
        viennacl::matrix<float> product = viennacl::linalg::prod(dense, dense);
        viennacl::async_copy(solution, values);
        viennacl::backend::finish();
        sum += values[0] + float(product(1, 1)) + float(viennacl::linalg::norm_2(solution));
    }
    printf("sum: %.0f\n", sum);
}
