/* What is proved of the usual kinds of kernel. A needless guard stops a loop from being vectorised,
 * and a needlessly wide footprint moves needless bytes. */
#include "findings.h"

/* clang-format off */
static const char common[] = TEXT(
    typedef struct { double v[3], mass; } particle;
    static const int cx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
    static const int cy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    static const int opposite[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
    static const struct { double weight; int step; } taps[3] = {{0.25, -1}, {0.5, 0}, {0.25, 1}};
    static inline long least(long a, long b) { return a < b ? a : b; }
    static inline long clamp(long x, long n) { if (x < 0) return 0; if (x >= n) return n - 1; return x; }
    static inline int wrap(int x, int n) { return (x % n + n) % n; }
    static inline long find(const double *x, long n) { for (long k = 0; k < n; k++) if (x[k] > 0) return k; return 0; }
    static inline long find_five(long n) { for (long k = 0; k < n; k++) if (k == 5) return k; return -1; }
    typedef struct { long rows, columns; } shape;
    static inline long place(const shape *of, const long *at) { return at[0] * of->columns + at[1]; }
    static inline int last_of(const int *table, int count) { while (--count) table++; return *table; }
    static inline unsigned long mix(unsigned long x)
    {
        for (int k = 0; k < 10; k++)
            x = (x ^ x >> 31) * 0x9e3779b97f4a7c15;
        return x;
    });

#define LINE "i=0:100; out double v[100]; in double u[100]; long n=100"
#define GRID "i=0:64; j=0:48; out double v[64][48]; in double u[64][48]; long m=64; long n=48"
#define ROWS "i=0:64; out double v[64]; in double u[64][48]; long n=48"
#define SWEEP "inout double u[64][64]; int colour=1; long n=64"
#define RELAX u[i][j] = u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]

TEST(red_and_black_sweeps_in_each_spelling)
{
    const char *const near = "u[i-1:1][j-1:1]";
    CHECK_FINDINGS(near, "i=1:63; j=1:63;" SWEEP, if ((i + j) % 2 == colour) RELAX;);
    CHECK_FINDINGS(near, "i=1:63; j=1:63;" SWEEP, if ((i + j + colour) & 1) return; RELAX;);
    CHECK_FINDINGS(near, "i=1:63; j=1:63;" SWEEP, if (((i ^ j) & 1) == colour) RELAX;);
    CHECK_FINDINGS(near, "i=1:63; j=1:63;" SWEEP, if ((i % 2 ^ j % 2) != colour) RELAX;);
    CHECK_FINDINGS(near, "i=1:63; j=1:63;" SWEEP, if ((i % 2 == j % 2) == colour) RELAX;);
    CHECK_FINDINGS(near, "i=1:63; j=1:63;" SWEEP, if ((unsigned)(i + j) % 2u == colour) RELAX;);
    CHECK_FINDINGS(near, "i=1:63; j=1:63;" SWEEP, if (i % 2 * 2 + j % 2 == colour) RELAX + u[i + 1][j + 1];);
    CHECK_FINDINGS("u[i-1:1][2k+0:3]", "i=1:63; k=0:31;" SWEEP, const long j = 2 * k + 1 + (i + colour) % 2; RELAX;);
    CHECK_FINDINGS("u[i-1:1][2k-1:2]", "i=1:63; k=0:32;" SWEEP,
                   const int j = 2 * k + ((i + colour) & 1); if (j > 0 && j < n - 1) RELAX;);
    CHECK_FINDINGS("u[i-1:1][*]", "i=1:63;" SWEEP, for (long j = 1 + (i + colour) % 2; j < n - 1; j += 2) RELAX;);
    CHECK_FINDINGS("u[~i-1:1][~j-1:1]", "i=0:64; j=0:64;" SWEEP,
                   if ((i + j) % 2 == colour)
                       u[i][j] = u[(i + 1) % n][j] + u[(i + n - 1) % n][j] + u[i][(j + 1) % n] + u[i][(j + n - 1) % n];);
    CHECK_FINDINGS("u[i-1:1][j-1:1][k-1:1]", "i=1:31; j=1:31; k=1:31; inout double u[32][32][32]; int colour=0",
                   if ((i + j + k) % 2 == colour)
                       u[i][j][k] = u[i - 1][j][k] + u[i + 1][j][k] + u[i][j - 1][k] + u[i][j + 1][k] + u[i][j][k - 1] + u[i][j][k + 1];);
    CHECK_FINDINGS("u[64i+j-64:64]", "i=1:63; j=1:63; inout double u[4096]; int colour=0; int n=64",
                   const int at = i * n + j; if ((i + j) % 2 == colour) u[at] = u[at - n] + u[at + n] + u[at - 1] + u[at + 1];);
}

TEST(sweeps_whose_colours_touch_are_refused)
{
    CHECK_FINDINGS("refused", "i=1:63; j=1:63;" SWEEP, if ((i + j) % 2 == colour) RELAX + u[i + 1][j + 1];);
    CHECK_FINDINGS("refused", "i=1:63; j=1:63;" SWEEP, if (i % 2 == colour) RELAX;);
    CHECK_FINDINGS("refused", "i=0:63; inout double u[63]; long n=63", if (i % 2 == 0) u[i] = u[(i + 1) % n];);
}

TEST(edges_by_guards_clamps_and_mirrors)
{
    const char *const near = "v[i] overwritten, u[i-1:1]";
    CHECK_FINDINGS(near, LINE, v[i] = (i > 0 ? u[i - 1] : 0) + (i + 1 < n ? u[i + 1] : 0););
    CHECK_FINDINGS(near, LINE, if (i == 0 || i == n - 1) { v[i] = u[i]; return; } v[i] = u[i - 1] + u[i + 1];);
    CHECK_FINDINGS(near, LINE, v[i] = u[i ? i - 1 : 0] + u[least(i + 1, n - 1)];);
    CHECK_FINDINGS(near, LINE, v[i] = u[i - (i > 0)] + u[i + (i < n - 1)];);
    CHECK_FINDINGS(near, LINE, v[i] = u[(int)fmax(i - 1, 0)] + u[(long)fmin(i + 1, n - 1)];);
    CHECK_FINDINGS(near, LINE, v[i] = u[labs(i - 1)] + u[i + 1 < n ? i + 1 : 2 * n - 3 - i];);
    CHECK_FINDINGS(near, LINE, double s = 0; for (int d = -1; d <= 1; d++) if ((size_t)(i + d) < (size_t)n) s += u[i + d]; v[i] = s;);
    CHECK_FINDINGS(near, LINE, double s = 0; for (int k = 0; k < 3; k++) s += u[clamp(i + taps[k].step, n)]; v[i] = s;);
    CHECK_FINDINGS("v[i], u[i-1:1]", LINE, if (i > 0 && i < WEFT_EXTENT(u, 0) - 1) v[i] = u[i - 1] + u[i + 1];);
    CHECK_FINDINGS("v[i] overwritten, u[i-7:7]", LINE "; int r=7",
                   double s = 0; for (int d = -r; d <= r; d++) s += u[clamp(i + d, n)]; v[i] = s;);
    CHECK_FINDINGS("v[i][j] overwritten, u[i-2:2][j-2:2]", GRID,
                   double s = 0;
                   for (int a = -2; a <= 2; a++)
                       for (int b = -2; b <= 2; b++) {
                           if (i + a < 0 || i + a >= m) continue;
                           if (j + b < 0 || j + b >= n) continue;
                           if (u[i + a][j + b] < 0) continue;
                           s += u[i + a][j + b];
                       }
                   v[i][j] = s;);
}

TEST(upwind_choices)
{
    const char *const launch = "i=1:99; out double v[100]; in double u[100]";
    const char *const near = "v[i] overwritten, u[i-1:1]";
    CHECK_FINDINGS(near, launch, if (u[i] > 0) v[i] = u[i - 1]; else v[i] = u[i + 1];);
    CHECK_FINDINGS(near, launch, const int side = u[i] > 0 ? -1 : 1; v[i] = u[i + side];);
    CHECK_FINDINGS(near, launch, v[i] = u[i + (u[i] < 0) - (u[i] > 0)];);
    CHECK_FINDINGS(near, launch, switch ((int)u[i]) { case 0: v[i] = u[i - 1]; break; case 1: v[i] = 0; break; default: v[i] = u[i + 1]; });
}

TEST(periodic_indices)
{
    const char *const ring = "v[i] overwritten, u[~i-1:1]";
    CHECK_FINDINGS(ring, LINE, v[i] = u[(i + 1) % n] + u[(i - 1 + n) % n];);
    CHECK_FINDINGS(ring, LINE, v[i] = u[i == n - 1 ? 0 : i + 1] + u[i ? i - 1 : n - 1];);
    CHECK_FINDINGS(ring, LINE, v[i] = u[wrap(i + 1, n)] + u[wrap(i - 1, n)];);
    CHECK_FINDINGS(ring, LINE, long a = i - 1, b = i + 1; if (a < 0) a += n; if (b >= n) b -= n; v[i] = u[a] + u[b];);
    CHECK_FINDINGS(ring, "i=0:64; out double v[64]; in double u[64]; unsigned n=64", v[i] = u[(i + 1) & (n - 1)] + u[((unsigned)i - 1) & (n - 1)];);
    CHECK_FINDINGS(ring, "i=0:4; out double v[4]; in double u[4]; size_t n=4", v[i] = u[(i + 1) % n] + u[(i + n - 1) % n];);
    CHECK_FINDINGS("v[i] overwritten, u[~i+30]", LINE, v[i] = u[(i + 30) % n];);
    CHECK_FINDINGS("v[i] overwritten, u[~i-9:9]", LINE "; int r=9", double s = 0; for (int d = -r; d <= r; d++) s += u[(i + d + n) % n]; v[i] = s;);
    CHECK_FINDINGS("v[~i+1], u[i]", LINE, v[(i + 1) % n] = u[i];);
    CHECK_FINDINGS("v[i] overwritten, u", "i=0:100; out double v[100]; in double u[100|weft_periodic_(i, 1)]; long n=100",
                   v[i] = u[(i + 1) % n] + u[wrap(i - 1, n)];);
}

#define LATTICE "y=0:32; x=0:40; out double g[9][32][40]; in double f[9][32][40]; in uint8_t wall[32][40]; int ny=32; int nx=40"

TEST(lattices_with_tables_of_offsets)
{
    CHECK_FINDINGS("g[*][y][x] overwritten, f[*][~y-1:1][~x-1:1], wall[y][x]", LATTICE,
                   for (int k = 0; k < 9; k++)
                       g[k][y][x] = wall[y][x] ? f[opposite[k]][y][x] : f[k][(y - cy[k] + ny) % ny][(x - cx[k] + nx) % nx];);
    CHECK_FINDINGS("g[*][~y-1:1][~x-1:1], f[*][y][x], wall[*][*]", LATTICE,
                   for (int k = 0; k < 9; k++)
                       g[k][(y + cy[k] + ny) % ny][(x + cx[k] + nx) % nx] = f[k][y][x];);
    CHECK_FINDINGS("g[k][y][x] overwritten, f[k][~y-1:1][~x-1:1], wall[*][*]", "k=0:9;" LATTICE,
                   g[k][y][x] = f[k][(y - cy[k] + ny) % ny][(x - cx[k] + nx) % nx];);
    CHECK_FINDINGS("v[i] overwritten, u[i-1:1]", "i=1:99; out double v[100]; in double u[100]",
                   int steps[2] = {-1, 1}; v[i] = u[i + steps[u[i] > 0]] + u[i + taps[i % 3].step];);
}

TEST(helpers_that_take_pointers_to_constants)
{
    CHECK_FINDINGS("v[48i+j] overwritten, u[48i+j+49]", "i=0:62; j=0:46; out double v[3072]; in double u[3072]; long n=48",
                   const shape grid = {64, n}; const long at[2] = {i, j};
                   v[place(&grid, at)] = u[place(&grid, (const long[]){i + *(cx + 1), j + *(&cy[3] - 1)})];);
    CHECK_FINDINGS("v[i] overwritten, u[*] guarded", LINE, v[i] = u[i + last_of(cx, n / 50)];);
}

TEST(restriction_and_prolongation)
{
    CHECK_FINDINGS("c[i] overwritten, f[2i+0:2]", "i=0:31; out double c[31]; in double f[63]", c[i] = f[2 * i] + f[2 * i + 1] + f[2 * i + 2];);
    CHECK_FINDINGS("c[i], f[2i+0:1] overwritten", "i=0:32; in double c[32]; out double f[64]", f[2 * i] = f[2 * i + 1] = c[i];);
    CHECK_FINDINGS("c[i-1:1/2], f[i] overwritten", "i=0:63; in double c[32]; out double f[63]", f[i] = c[i / 2] + c[(i + 1) >> 1];);
    CHECK_FINDINGS("c[i-2:0/3], f[i] overwritten", "i=0:99; in double c[33]; out double f[99]", f[i] = c[i / 3];);
    CHECK_FINDINGS("c[i-1:0/2] sum, f[i]", "i=0:64; inout double c[32]; in double f[64]", c[i / 2] += f[i];);
    CHECK_FINDINGS("c[i] overwritten, f[~2i-1:1]", "i=0:32; out double c[32]; in double f[64]; long n=64", c[i] = f[(2 * i + n - 1) % n] + f[2 * i + 1];);
}

TEST(flattened_indices_and_transposes)
{
    CHECK_FINDINGS("v[48i+j] overwritten, u[i+64j]", "i=0:64; j=0:48; out double v[3072]; in double u[3072]; int m=64; size_t n=48",
                   v[i * n + j] = u[(int)j * m + (int)i];);
    CHECK_FINDINGS("v[k-47:0/48][*], u[k]", "k=0:3072; out double v[64][48]; in double u[3072]; long n=48", v[k / n][k % n] = u[k];);
    CHECK_FINDINGS("v[k] overwritten, u[k-48:48]", "k=0:3072; out double v[3072]; in double u[3072]; long m=64; long n=48",
                   const long i = k / n, j = k - i * n;
                   v[k] = (i > 0 ? u[k - n] : 0) + (i < m - 1 ? u[k + n] : 0) + (j > 0 ? u[k - 1] : 0) + (k % n < n - 1 ? u[k + 1] : 0););
    CHECK_FINDINGS("v[j][i] overwritten, u[i][j]", "i=0:64; j=0:48; out double v[48][64]; in double u[64][48]", v[j][i] = u[i][j];);
    CHECK_FINDINGS("u[*][*]", "i=0:64; j=0:64;" SWEEP, if (i < j) { const double t = u[i][j]; u[i][j] = u[j][i]; u[j][i] = t; });
    CHECK_FINDINGS("v[-1i+99] overwritten, u[i]", LINE, v[n - 1 - i] = u[i];);
    CHECK_FINDINGS("u[*]", "i=0:50; inout double u[100]; long n=100", const double t = u[i]; u[i] = u[n - 1 - i]; u[n - 1 - i] = t;);
    CHECK_FINDINGS("v[16b+0:15] overwritten, u[16b+0:15]", "b=0:7; out double v[100]; in double u[100]; long n=100; long size=16",
                   for (long k = b * size; k < least((b + 1) * size, n); k++) v[k] = u[k];);
}

#define SWAP(a, b) { const double t = u[a]; u[a] = u[b]; u[b] = t; }

TEST(butterflies_and_bitonic_steps)
{
    CHECK_FINDINGS("u[i+0:8]", "i=0:1024; inout double u[1024]; int j=8; int k=32",
                   const long l = i ^ j; if (l > i && ((i & k) == 0) == (u[i] > u[l])) SWAP(i, l));
    CHECK_FINDINGS("v[i] overwritten, u[i-4:4]", "i=0:64; out double v[64]; in double u[64]; unsigned j=4", v[i] = u[(unsigned)i ^ j];);
    CHECK_FINDINGS("u[i+0:16]", "i=0:1024; inout double u[1024]; long h=16", if (!(i & h)) SWAP(i, i | h));
    CHECK_FINDINGS("u[2i-15:16]", "i=0:512; inout double u[1024]; long h=16", const long a = i / h * 2 * h + i % h; SWAP(a, a + h));
    CHECK_FINDINGS("u[2i-15:16]", "i=0:512; inout double u[1024]; int s=4",
                   const long h = 1L << s, a = (i >> s << (s + 1)) | (i & (h - 1)); SWAP(a, a + h));
    CHECK_FINDINGS("u[2i-15:16]", "i=0:512; inout double u[1024]; long h=16", const long a = 2 * i - (i & (h - 1)); SWAP(a, a + h));
    CHECK_FINDINGS("u[32b+k+0:16]", "b=0:32; k=0:16; inout double u[1024]; long h=16", SWAP(2 * h * b + k, 2 * h * b + k + h));
    CHECK_FINDINGS("refused", "i=0:1024; inout double u[1024]; int j=8", u[i] += u[i ^ j];);
}

TEST(wavefronts_and_factorisations)
{
    CHECK_FINDINGS("u[i-1:0][-1i+39:40]", "i=1:40;" SWEEP "; long d=40", const long j = d - i; u[i][j] = u[i - 1][j] + u[i][j - 1] + u[i - 1][j - 1];);
    CHECK_FINDINGS("u[i-1:0][j-1:0]", "i=1:64; j=1:64;" SWEEP "; long d=70", if (i + j == d) u[i][j] = u[i - 1][j] + u[i][j - 1];);
    CHECK_FINDINGS("u[9:63][9:63]", "i=10:64; j=10:64;" SWEEP "; long k=9", u[i][j] -= u[i][k] * u[k][j];);
    CHECK_FINDINGS("u[9:63][9]", "i=10:64;" SWEEP "; long k=9", u[i][k] /= u[k][k];);
    CHECK_FINDINGS("u[9:63][0:9]", "i=10:64;" SWEEP "; int k=9", for (int p = 0; p < k; p++) u[i][k] -= u[i][p] * u[k][p];);
    CHECK_FINDINGS("u[6:7][j]", "j=0:64;" SWEEP "; long row=7", u[row][j] += u[row - 1][j];);
    CHECK_FINDINGS("u[*][*]", "i=0:64; j=0:64;" SWEEP "; long k=9", if (i != k && j != k) u[i][j] = fmin(u[i][j], u[i][k] + u[k][j]););
    CHECK_FINDINGS("u[i][*]", "i=0:64;" SWEEP, for (long j = 1; j < n; j++) u[i][j] += u[i][j - 1]; for (long j = n - 2; j >= 0; j--) u[i][j] -= u[i][j + 1];);
    CHECK_FINDINGS("refused", "i=9:64; j=9:64;" SWEEP "; long k=9", u[i][j] -= u[i][k] * u[k][j];);
}

#define CUBE "inout double u[20][20][20]; long n=20"

TEST(solvers_on_a_cube)
{
    CHECK_FINDINGS("u[k][j][*]", "k=1:19; j=1:19;" CUBE, u[k][j][0] = u[k][j][n - 2]; u[k][j][n - 1] = u[k][j][1];);
    CHECK_FINDINGS("u[*][j][i]", "j=0:20; i=0:20;" CUBE, for (int k = n - 2; k >= 0; k--) u[k][j][i] -= u[k + 1][j][i];);
    CHECK_FINDINGS("u[k-1:0][j-1:0][-1k-1j+24:25]", "k=1:19; j=1:19;" CUBE "; int plane=25",
                   const int i = plane - k - j;
                   if (i >= 1 && i < n - 1) u[k][j][i] -= u[k - 1][j][i] + u[k][j - 1][i] + u[k][j][i - 1];);
    CHECK_FINDINGS("u[2k+0:1][2j+0:1][*], z[k+0:1][j+0:1][*]", "k=0:10; j=0:10;" CUBE "; in double z[11][11][11]",
                   for (int i = 0; i < n / 2; i++) {
                       u[2 * k][2 * j][2 * i] += z[k][j][i];
                       u[2 * k][2 * j + 1][2 * i + 1] += z[k][j + 1][i + 1];
                       u[2 * k + 1][2 * j + 1][2 * i + 1] += z[k + 1][j + 1][i + 1];
                   });
    CHECK_FINDINGS("a[k][j][*][*][*]", "k=0:8; j=0:8; inout double a[8][8][12][5][5]; int n=12",
                   for (int i = 1; i < n; i++)
                       for (int p = 0; p < 5; p++)
                           for (int r = 0; r < 5; r++)
                               for (int c = 0; c < 5; c++) {
                                   a[k][j][i][r][c] -= a[k][j][i - 1][r][p] * a[k][j][i][p][c];
                                   a[k][j][i][c][r] /= a[k][j][i][p][p];
                               });
    CHECK_FINDINGS("u[400k+20j+i-400:400]", "k=1:19; j=1:19; i=1:19; inout double u[8000]; size_t n=20; int colour=1",
                   const size_t at = (k * n + j) * n + i;
                   if ((i + j + k) % 2 == colour) u[at] = u[at - n * n] + u[at + n * n] + u[at - n] + u[at + n] + u[at - 1] + u[at + 1];);
    CHECK_FINDINGS("u[400k+20j+i] overwritten", "k=0:20; j=0:20; i=0:20; out double u[8000]; unsigned n=20",
                   u[((unsigned)k * n + (unsigned)j) * n + (unsigned)i] = k;);
    CHECK_FINDINGS("v[k] overwritten, u[*]", "k=0:8000; out double v[8000]; in double u[8000]; int n=20",
                   const int x = k % n, y = k / n % n, z = k / (n * n);
                   v[k] = u[(z * n + y) * n + (x + 1) % n] + u[((z + n - 1) % n * n + y) * n + x] + u[(x * n + y) * n + z];);
    CHECK_FINDINGS("v[k] overwritten, u[~k-400:2]", "k=0:8000; out double v[8000]; in double u[8000]; int n=20",
                   const int x = k % n, y = k / n % n, z = k / (n * n);
                   v[k] = u[(z * n + y) * n + (x + 1) % n] + u[((z + n - 1) % n * n + y) * n + x];);
    CHECK_FINDINGS("v[*], u[k]", "k=0:8000; out double v[8000]; in double u[8000]; int n=20",
                   v[(k % n * n + k / n % n) * n + k / (n * n)] = u[k] + 1;);
}

TEST(triangles_and_products_of_matrices)
{
    const char *const two = "inout double c[50][50]; in double a[50][40]; long n=50; long m=40";
    CHECK_FINDINGS("c[i][*], a[*][*]", formatted("i=0:50; %s", two),
                   for (long j = 0; j <= i; j++) for (long k = 0; k < m; k++) c[i][j] += a[i][k] * a[j][k];);
    CHECK_FINDINGS("c[*][*], a[*][*]", formatted("i=0:50; %s", two),
                   for (long j = i; j < n; j++) { c[i][j] = a[i][0] * a[j][m - 1]; c[j][i] = c[i][j]; });
    CHECK_FINDINGS("c[i][j] sum, a[*][k]", formatted("i=0:50; j=0:50; k=0:40; %s", two), c[i][j] += a[i][k] * a[j][k];);
    CHECK_FINDINGS("c[*][j], a[*][*]", formatted("j=0:40; %s", two),
                   for (long i = 0; i < n; i++) for (long k = i + 1; k < n; k++) c[i][j] += a[k][0] * c[k][j] + a[0][k % m];);
    CHECK_FINDINGS("c[16b+0:15][*], a[*][*]", formatted("b=0:4; %s", two),
                   for (long kk = 0; kk < m; kk += 16)
                       for (long i = 16 * b; i < least(16 * b + 16, n); i++)
                           for (long k = kk; k < least(kk + 16, m); k++)
                               for (long j = 0; j < n; j++) c[i][j] += a[i][k] * a[j][k];);
    CHECK_FINDINGS("v[*] races, u[i]", "i=0:50; out double v[1275]; in double u[50]", for (long j = 0; j <= i; j++) v[i * (i + 1) / 2 + j] = u[i];);
}

TEST(loops_in_each_spelling)
{
    const char *const row = "v[i] overwritten, u[i][*]";
    CHECK_FINDINGS(row, ROWS, v[i] = 0; for (size_t k = 0; k < n; k++) v[i] += u[i][k];);
    CHECK_FINDINGS(row, ROWS, v[i] = 0; for (int k = 0; k < (size_t)n; k = k + 1) v[i] += u[i][k];);
    CHECK_FINDINGS(row, ROWS, v[i] = 0; for (unsigned k = 1; k < n; k++) v[i] += u[i][k] - u[i][k - 1];);
    CHECK_FINDINGS(row, ROWS, v[i] = 0; for (size_t k = n; k-- > 0;) v[i] += u[i][k];);
    CHECK_FINDINGS(row, ROWS, v[i] = 0; for (long k = 0; k != n; ++k) v[i] += u[i][k];);
    CHECK_FINDINGS(row, ROWS, v[i] = 0; long k = n; while (k--) v[i] += u[i][k];);
    CHECK_FINDINGS(row, ROWS, v[i] = 0; long k = 0; do v[i] += u[i][k]; while (++k < n););
    CHECK_FINDINGS(row, ROWS, v[i] = 0; long k = 0; while (k < n && u[i][k] > 0) k++; if (k < n) v[i] = u[i][k];);
    CHECK_FINDINGS(row, ROWS, v[i] = 0; const double *p = u[i]; for (long k = 0; k < n; k++) v[i] += *p++;);
    CHECK_FINDINGS(row, ROWS, v[i] = 0; for (const double *p = u[i]; p < u[i] + n; p++) v[i] += *p;);
    CHECK_FINDINGS(row, ROWS, v[i] = 0; long k = 0; for (; k + 4 <= n; k += 4) v[i] += u[i][k + 3]; for (; k < n; k++) v[i] += u[i][k];);
    CHECK_FINDINGS(row, ROWS, long best = 0; for (long k = 1; k < n; k++) if (u[i][k] < u[i][best]) best = k; v[i] = u[i][best];);
    CHECK_FINDINGS(row, ROWS, v[i] = u[i][find(u[i], n)];);
    CHECK_FINDINGS("v[i] overwritten, u[i][5]", ROWS, v[i] = n > 5 ? u[i][5] : u[i][find_five(n)];);
    CHECK_FINDINGS("v[i] overwritten, u[*]", LINE, double s = 0; for (long k = 0; k <= i; k++) s += u[k]; v[i] = s;);
    CHECK_FINDINGS("u[i][*]", "i=0:64;" SWEEP,
                   for (long k = 1; k < n; k++) {
                       const double key = u[i][k];
                       long at = k - 1;
                       while (at >= 0 && u[i][at] > key) { u[i][at + 1] = u[i][at]; at--; }
                       u[i][k] = key;
                   });
    CHECK_FINDINGS("v[i][*], u[*]", "i=0:100; out int v[100][16]; in double u[100]; long n=100",
                   int count = 0; for (int k = 0; k < n; k++) if (u[k] < u[i] && count < 16) v[i][count++] = k;);
}

TEST(jumps_and_wraps_decide_which_rounds_a_loop_has)
{
    const char *const row = "v[i], u[i][*]";
    CHECK_FINDINGS(row, ROWS, for (long k = 0; k <= n; k++) { if (k == 0) continue; v[i] += u[i][k - 1]; });
    CHECK_FINDINGS(row, ROWS, for (long k = 0;; k++) { if (k >= n) break; v[i] += u[i][k]; });
    CHECK_FINDINGS("v[i], u[i][*] guarded", ROWS, for (long k = 0; k < 2 * n; k++) { if (k == 3) break; v[i] += u[i][k]; });
    CHECK_FINDINGS("v[i], u[i][0:4]", ROWS, for (uint8_t k = 250; k < n + 207; k++) v[i] += u[i][k - 250];);
    CHECK_FINDINGS("v[i], u[i][0:4] guarded", ROWS, for (uint8_t k = 250; k < n + 207; k += 2) v[i] += u[i][k - 250];);
}

TEST(a_value_that_leaves_a_loop_is_not_taken_for_certain)
{
    CHECK_FINDINGS("v[i] overwritten, u[i][5] guarded", ROWS, v[i] = u[i][find_five(n)];);
    CHECK_FINDINGS("v[i], u[i][*]", ROWS, if (find(u[i], n) == 0) v[i] = 1;);
}

TEST(outputs_that_are_written_whole)
{
    const char *const rows = "i=0:64; out double v[64][48]; long n=48";
    const char *const particles = "i=0:64; out particle p[64]; in int k[64]";
    CHECK_FINDINGS("v[i][*] overwritten", rows, for (size_t j = 0; j < n; j++) v[i][j] = 0;);
    CHECK_FINDINGS("v[i][*] overwritten", rows, for (int j = n - 1; j >= 0; j--) v[i][j] = 0;);
    CHECK_FINDINGS("v[i][*] overwritten", rows, v[i][0] = v[i][n - 1] = 1; for (long j = 1; j < n - 1; j++) v[i][j] = 0;);
    CHECK_FINDINGS("v[i][*] overwritten", rows, for (long j = 0; j < n; j++) if (sin(j) > 0) v[i][j] = 0; else v[i][j] = 1;);
    CHECK_FINDINGS("v[i][*] overwritten", rows, memset(v[i], 0, 48 * sizeof(double)););
    CHECK_FINDINGS("v[i][*] overwritten", rows, memset(v[i], 0, n * sizeof(double)););
    CHECK_FINDINGS("v[i][*]", rows, for (long j = 0; j < n; j++) if (j != 7) v[i][j] = 0;);
    CHECK_FINDINGS("v[i][*]", rows, for (long j = 0; j < n; j++) { if (sin(j) > 0) break; v[i][j] = 0; });
    CHECK_FINDINGS("p[i] overwritten, k[*]", particles, p[i].mass = 1; for (int d = 0; d < 3; d++) p[i].v[d] = p[i].mass;);
    CHECK_FINDINGS("p[i], k[*]", particles, p[i].mass = p[i].v[0] = p[i].v[2] = 1;);
    CHECK_FINDINGS("p[i], k[*]", particles, p[i].mass = p[i].v[1]; p[i].v[0] = p[i].v[1] = p[i].v[2] = 1;);
    CHECK_FINDINGS("p[i] guarded, k[i]", particles, p[i].v[k[i]] = 1;);
    CHECK_FINDINGS("p[i], k[i]", particles, p[i].v[k[i] & 1] = 1;);
}

TEST(indices_from_data_are_guarded_unless_they_are_bounded)
{
    const char *const scatter = "i=0:100; inout double v[256]; in int k[100]; in uint8_t byte[100]; long n=256";
    CHECK_FINDINGS("v[*] guarded races, k[i], byte[*]", scatter, v[k[i]] = i;);
    CHECK_FINDINGS("v[*] sum, k[*], byte[i]", scatter, v[byte[i]]++;);
    CHECK_FINDINGS("v[*] sum, k[i], byte[*]", scatter, v[clamp(k[i], n)] += 1;);
    CHECK_FINDINGS("v[*] sum, k[i], byte[*]", scatter, const int bin = k[i] * 0.1; if (bin >= 0 && bin < n) v[bin] += 1;);
    CHECK_FINDINGS("v[*] sum, k[i], byte[*]", scatter, v[(int)fmin(fmax(k[i] * 0.1, 0.0), n - 1)] += 1;);
    CHECK_FINDINGS("v[*] guarded sum, k[i], byte[*]", scatter, v[(int)fmin(k[i] * 0.1, n - 1)] += 1;);
    CHECK_FINDINGS("v[*] sum, k[i], byte[*]", scatter, v[k[i] >> 8 & 255] += 1;);
    CHECK_FINDINGS("v[*] sum, k[*], byte[*]", scatter, v[mix(i) % n] += 1; v[mix(i) >> 56] += 1;);
    CHECK_FINDINGS("y[i] overwritten, start[i+0:1], column[*] guarded, x[*] guarded",
                   "i=0:100; out double y[100]; in int start[101]; in int column[500]; in double x[100]",
                   double s = 0; for (int k = start[i]; k < start[i + 1]; k++) s += x[column[k]]; y[i] = s;);
    CHECK_FINDINGS("y[i] overwritten, list[i][*], x[*] guarded", "i=0:100; out double y[100]; in int list[100][40]; in double x[100]",
                   y[i] = 0; for (int k = 0; k < 40 && list[i][k] >= 0; k++) y[i] += x[list[i][k]];);
    CHECK_FINDINGS("v[0] overwritten, u[*]", LINE "; double mark=0", v[0] = mark;);
    CHECK_FINDINGS("refused", LINE, v[i] = u[i * i];);
    CHECK_FINDINGS("refused", "i=0:100; out double y[100]; in int start[100]", for (int k = 0; k < start[i + 1]; k++) y[i] = k;);
}

#define TEAMS "b=0:8; out double v[8]; in double u[2048]; long n=256; scratch double; tile[n];"
#define LOAD_TILE WEFT_TEAM_FOR(t, 0, n) tile[t] = u[b * n + t];

TEST(teams_and_their_scratch_memory)
{
    const char *const plain = "v[b] overwritten, u[256b+0:255], tile";
    CHECK_FINDINGS(plain, TEAMS, WEFT_TEAM_SUM(double, s, t, 0, n, u[b * n + t]); WEFT_TEAM_SINGLE v[b] = s;);
    CHECK_FINDINGS(plain, TEAMS, LOAD_TILE
                   for (long s = n / 2; s > 0; s /= 2) WEFT_TEAM_FOR(t, 0, s) tile[t] += tile[t + s];
                   WEFT_TEAM_SINGLE v[b] = tile[0];);
    CHECK_FINDINGS(plain, TEAMS, LOAD_TILE
                   for (int s = 1; s < n; s <<= 1) WEFT_TEAM_FOR(t, 0, n - s) if (t % (2 * s) == 0) tile[t] += tile[t + s];
                   WEFT_TEAM_SINGLE v[b] = tile[0];);
    CHECK_FINDINGS("v[b] overwritten, u[256b+0:255], tile team sum", TEAMS,
                   WEFT_TEAM_FOR(t, 0, n) tile[(int)u[b * n + t] & 15] += 1; WEFT_TEAM_SINGLE v[b] = tile[0];);
    CHECK_FINDINGS("v[16a+0:15][16b+0:15] overwritten, u[16a-1:16][16b-1:16], tile",
                   "a=0:4; b=0:3; out double v[64][48]; in double u[64][48]; scratch double; tile[18][18];",
                   WEFT_TEAM_FOR_2D(y, 0, 18, x, 0, 18) tile[y][x] = u[clamp(16 * a + y - 1, 64)][clamp(16 * b + x - 1, 48)];
                   WEFT_TEAM_FOR_2D(y, 0, 16, x, 0, 16) v[16 * a + y][16 * b + x] = tile[y][x + 1] + tile[y + 2][x + 2];);
    CHECK_FINDINGS("refused", TEAMS, LOAD_TILE WEFT_TEAM_FOR(t, 1, n) tile[t] += tile[t - 1];);
    CHECK_FINDINGS("refused", TEAMS, WEFT_TEAM_FOR(t, 0, n + 1) tile[t] = 0;);
}
/* clang-format on */
