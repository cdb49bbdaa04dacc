# A Gaussian elastic net in plain Perl, which answers parity's command protocol (docs/protocol.md):
#
#     parity check --impl "cmd:perl examples/protocol/elastic_net.pl"
use strict;
use warnings;
use List::Util qw(max min sum0);

sub dot {
    my ($u, $v) = @_;
    return sum0 map { $u->[$_] * $v->[$_] } 0 .. $#$u;
}

# Solve a positive definite system by elimination. Each row ends in its right-hand side.
sub solve {
    my @rows = @_;
    for my $k (0 .. $#rows) {
        my $pivot = $rows[$k];
        for my $row (@rows[ grep { $_ != $k } 0 .. $#rows ]) {
            my $factor = $row->[$k] / $pivot->[$k];
            $row->[$_] -= $factor * $pivot->[$_] for $k .. $#$row;
        }
    }
    return map { $rows[$_][-1] / $rows[$_][$_] } 0 .. $#rows;
}

# Minimise b'(G + diag l2)b/2 - c'b + sum(l1 |b|) in place, by Newton steps on the nonzero b.
sub minimise {
    my ($gram, $cross, $l1, $l2, $b) = @_;
    my @all = 0 .. $#$b;
    for (1 .. 10_000) {
        my @pull = map { $cross->[$_] - dot($gram->[$_], $b) - $l2->[$_] * $b->[$_] } @all;
        my @on   = grep { $b->[$_] } @all;
        my @left = map { $pull[$_] - $l1->[$_] * (($b->[$_] || $pull[$_]) <=> 0) } @all;
        if (!grep { abs $left[$_] > 1e-13 } @on) {
            my @excess = map { $b->[$_] ? 0 : abs($pull[$_]) - $l1->[$_] } @all;
            my $worst  = max @excess;
            return if $worst < 1e-13;
            push @on, (grep { $excess[$_] == $worst } @all)[0];
        }
        # The small diagonal term only shortens the step where the columns are collinear.
        my @rows = map { [ @{ $gram->[$_] }[@on], $left[$_] ] } @on;
        $rows[$_][$_] += $l2->[ $on[$_] ] + 1e-12 for 0 .. $#on;
        my (%step, %room);
        @step{@on} = solve(@rows);
        @room{@on} = map { $b->[$_] * $step{$_} < 0 ? -$b->[$_] / $step{$_} : 2 } @on;
        my $size = min 1, values %room;
        $b->[$_] = $room{$_} == $size ? 0 : $b->[$_] + $size * $step{$_} for @on;
    }
    die "no convergence\n";
}

# A column's mean and standard deviation, and the column centred and scaled to length 1.
sub standardized {
    my $mean = sum0(@_) / @_;
    my $norm = min(@_) == max(@_) ? 0 : sqrt sum0 map { ($_ - $mean)**2 } @_;
    return { mean => $mean, sd => $norm / sqrt @_, z => [ map { $norm && ($_ - $mean) / $norm } @_ ] };
}

# One row for each lambda: lambda, the intercept, the coefficients.
sub elastic_net {
    my ($x, $y, $alpha, $lambdas, $standardize) = @_;
    my @columns  = map { my $j = $_; standardized(map { $_->[$j] } @$x) } 0 .. $#{ $x->[0] };
    my $response = standardized(@$y);
    my @gram     = map { my $z = $_->{z}; [ map { dot($z, $_->{z}) } @columns ] } @columns;
    my @cross    = map { dot($_->{z}, $response->{z}) } @columns;
    my @scales   = map { $standardize || !$_->{sd} ? 1 : 1 / $_->{sd} } @columns;
    my @b        = (0) x @columns;
    return map {
        my $strength = $_ / $response->{sd};    # glmnet penalises the fit to y / sd(y)
        my @l1       = map { $strength * $alpha * $_ } @scales;
        my @l2       = map { $strength * (1 - $alpha) * $_**2 } @scales;
        minimise(\@gram, \@cross, \@l1, \@l2, \@b);
        my @coefs = map { $b[$_] && $b[$_] * $response->{sd} / $columns[$_]{sd} } 0 .. $#b;
        [ $_, $response->{mean} - dot(\@coefs, [ map { $_->{mean} } @columns ]), @coefs ];
    } @$lambdas;
}

# The protocol ---------------------------------------------------------------------------------

sub lines {
    open my $file, '<', $_[0] or die "$_[0]: $!\n";
    chomp(my @lines = <$file>);
    return @lines;
}

sub save {
    my ($path, @lines) = @_;
    open my $file, '>', $path or die "$path: $!\n";
    print $file "$_\n" for @lines;
    close $file or die "$path: $!\n";
}

sub answer {
    my ($folder)      = @_;
    my ($alpha)       = lines("$folder/alpha.csv");
    my ($standardize) = lines("$folder/standardize.csv");
    my @x             = map { [ split /,/ ] } lines("$folder/x.csv");
    my @y             = lines("$folder/y.csv");
    my @rows = elastic_net(\@x, \@y, $alpha, [ lines("$folder/lambdas.csv") ], $standardize);
    save("$folder/result.csv", map { join ',', map { sprintf '%.17g', $_ } @$_ } @rows);
}

$| = 1;    # flush after every print
print "parity-protocol 1 takes alpha lambdas standardize\n";
while (my $folder = <STDIN>) {
    chomp $folder;
    eval { answer($folder); 1 } or save("$folder/error.txt", $@);
    print "parity-done $folder\n";
}
