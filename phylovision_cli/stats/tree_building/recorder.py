"""Models a lineage recorder, and gives the pieces from which the likelihood of a tree is put together.

Time runs from 0, at an unedited founder, to 1, when the cells were read. Each site is edited at a rate of its own,
takes an allele by that allele's prior, and never changes again. A reading is wrong with a small probability.

Felsenstein's algorithm would keep a number for every allele at every node. Below a node, and outside it, at most one
allele of a site has any real evidence, so `Odds` keeps that one and treats all others alike.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import UNEDITED, UNREAD

SHORTEST_BRANCH = 1e-4
_PRIOR_ORIGINS = 0.3
_MOST_ODDS = 1e12
"""Odds are held between this and its inverse, so that the product of two stays within float32."""


@dataclass(frozen=True, slots=True)
class Odds:
    """Odds holds the evidence for each allele against no edit, as arrays of nodes × sites.

    The evidence for the allele `allele` is `base + extra`, and that for any other is `base`. Evidence from the cells
    below a node is a ratio of likelihoods. Evidence from outside its clade becomes the odds of an allele once it is
    multiplied by that allele's prior.
    """

    base: Array
    extra: Array
    allele: Array

    @classmethod
    def zeros(cls, n_nodes: int, n_sites: int) -> Self:
        """Return odds that rule out every edit, as is true of the founder."""
        shape = (n_nodes, n_sites)
        return cls(np.zeros(shape, np.float32), np.zeros(shape, np.float32), np.zeros(shape, np.int32))

    def __getitem__(self, nodes: Array) -> "Odds":
        return Odds(self.base.take(nodes, axis=0), self.extra.take(nodes, axis=0), self.allele.take(nodes, axis=0))

    def __setitem__(self, nodes: Array | slice, odds: "Odds") -> None:
        self.base[nodes], self.extra[nodes], self.allele[nodes] = odds.base, odds.extra, odds.allele

    def __mul__(self, other: "Odds") -> "Odds":
        """Combine independent evidence. Where the two favour different alleles, only the likelier is kept."""
        for_mine, for_other = self.extra * other.base, other.extra * self.base
        if_same = self.extra * other.extra + np.minimum(for_mine, for_other)
        extra = np.maximum(for_mine, for_other) + (self.allele == other.allele) * if_same
        # Arithmetic chooses the allele several times faster than np.where does.
        allele = other.allele + (for_mine > for_other) * (self.allele - other.allele)
        base = np.maximum(self.base * other.base, 1 / _MOST_ODDS)
        return Odds(base, np.minimum(np.maximum(extra, 1 / _MOST_ODDS), _MOST_ODDS), allele)


@dataclass(frozen=True, eq=False)
class Recorder:
    """Recorder holds the distinct genotypes of a clone, with the rate of each site and the prior of each allele."""

    codes: Array
    """The codes are genotypes × sites. Each is `UNREAD`, `UNEDITED`, or the allele's number at its site."""
    alleles: Array
    """This gives each reading's index into `prior`, in which the alleles of all sites are numbered together."""
    site_of_allele: Array
    prior: Array
    rate: Array

    @classmethod
    def estimated_from(cls, codes: Array) -> Self:
        """Estimate the rates from the share of genotypes left unedited, and the priors from the alleles' counts.

        An allele is frequent either because it arises often or because it arose early. Until there is a tree to tell
        which, the square root of its count is taken for its number of origins.
        """
        n_sites, is_edited = codes.shape[1], codes > UNEDITED
        keys = np.maximum(codes, UNEDITED) * np.int64(n_sites) + np.arange(n_sites)
        distinct, alleles = np.unique(keys.ravel(), return_inverse=True)
        alleles, site = alleles.reshape(codes.shape).astype(np.int32), distinct % n_sites
        prior = _priors(np.sqrt(np.bincount(alleles[is_edited], minlength=len(distinct))), site)
        unedited = ((codes == UNEDITED).sum(axis=0) + 1) / ((codes != UNREAD).sum(axis=0) + 2)
        return cls(codes, alleles, site, prior, -np.log(unedited).astype(np.float32))

    def given_origins(self, arisen: Array) -> Self:
        """Return the recorder with its priors estimated again. `arisen` has the allele of each origin on a tree."""
        return replace(self, prior=_priors(np.bincount(arisen, minlength=len(self.prior)), self.site_of_allele))

    def readings(self, miscall: float) -> Odds:
        """Return what each genotype's readings say of its true state. An unread site says nothing.

        Against a true reading, a false "unedited" has the odds `miscall`, and a false allele that times its prior.
        """
        base = np.where(self.codes == UNEDITED, np.float32(miscall), np.float32(1))
        return Odds(base, (self.codes > UNEDITED) / (miscall * self.prior.take(self.alleles)), self.alleles)

    def left_unedited(self, lengths: Array) -> Array:
        """Return, as branches × sites, the chance that an unedited site stays so along branches of these lengths."""
        return np.asarray(np.exp(np.maximum(lengths, SHORTEST_BRANCH).astype(np.float32)[:, None] * -self.rate))

    def for_any_edit(self, odds: Odds) -> Array:
        """Return the evidence for an edit of any kind, which is the mean over the alleles, weighted by their priors."""
        return np.asarray(odds.base + odds.extra * self.prior.take(odds.allele))

    def carried_up(self, below: Odds, lengths: Array) -> Odds:
        """Carry the evidence of the cells below some branches from the lower ends of the branches to the upper."""
        stays = self.left_unedited(lengths)
        if_unedited = stays + (1 - stays) * self.for_any_edit(below)
        return Odds(below.base / if_unedited, below.extra / if_unedited, below.allele)

    def carried_down(self, outside: Odds, lengths: Array) -> Odds:
        """Carry the evidence of the cells outside some clades from the upper ends of their branches to the lower."""
        stays = self.left_unedited(lengths)
        return Odds((outside.base + (1 - stays)) / stays, outside.extra / stays, outside.allele)

    def log_fit(self, clade: Odds, lengths: Array, host: Odds) -> Array:
        """Return the log likelihood of clades that hang, by branches of these lengths, from points of a tree.

        `host` is all that the rest of the tree says of each point. The result lacks a constant for each clade, so it
        compares the places of one clade.
        """
        stays, any_edit = self.left_unedited(lengths), self.for_any_edit(clade)
        host_favoured = host.extra * self.prior.take(host.allele)
        # The point is unedited, or has an allele drawn by the prior, or has the allele that the other cells favour.
        fit = stays + (1 - stays + host.base) * any_edit
        fit += host_favoured * (clade.base + clade.extra * (clade.allele == host.allele))
        return np.asarray(np.log(fit / (1 + host.base + host_favoured)).sum(axis=1))


def _priors(n_origins: Array, site_of_allele: Array) -> Array:
    """Return each allele's share of the origins at its site, with one origin left for the unseen alleles."""
    weight = n_origins + _PRIOR_ORIGINS
    return np.asarray(weight / (np.bincount(site_of_allele, weight) + 1)[site_of_allele], dtype=np.float32)
