// The record that lheap/export/html*.c and leak_html.c write into the page. Types only.
// Lists come heaviest first, and a parent before its children. An `object` is an index into `objects`.

/** @import {List} from '../common/record.js' */

/**
 * @typedef {{title: string, objects: number, bytes: number, external: number, warnings: string[]}} HeapTotals
 * @typedef {HeapTotals & {rss?: number, bytes_before?: number, at_exit?: boolean}} HeapFacts
 * @typedef {{name: string, count: number, bytes: number, external: number}} Amounts
 * @typedef {{path?: string, site?: string}} Origin
 * @typedef {Amounts & {retained: number}} Group
 * @typedef {{name: string, field: string, references: number, cluster: number, object: number, leads?: true}} Retainer
 * @typedef {Group & Origin & {id: number, object: number, retainers: List<Retainer>}} Cluster
 * @typedef {Group & Origin & {parent: number, edge: string, type: string, object: number, isChain?: true}} HeapBox
 * @typedef {Record<string, number>} Parts
 * @typedef {Amounts & {parts: Parts, unused: Parts}} HeapType
 */

/**
 * @typedef {{growth: number, leaked: number, moved: number, freed: number, garbage: number}} Balance
 * @typedef {{path: string, fullPath?: string, holder?: string, object?: number}} LeakPath
 * @typedef {{place: string, share: number}} SiteShare
 * @typedef {SiteShare & {callers: SiteShare[]}} LeakSite
 * @typedef {{also: List<LeakPath>, vanished?: LeakPath & {bytes: number}, sites: LeakSite[]}} LeakClues
 * @typedef {{steady?: boolean, trend?: number[]}} Trend
 * @typedef {Amounts & LeakPath & LeakClues & Trend & {object: number, defined?: string}} Leak
 */

/**
 * @typedef {object} HeapData
 * @property {'heap'} kind
 * @property {string} [find] With the next, what the tab of objects opens with.
 * @property {number} [object]
 * @property {string} view
 * @property {HeapFacts} facts
 * @property {HeapType[]} types
 * @property {List<HeapBox>} boxes
 * @property {List<Group>} classes
 * @property {List<Cluster>} clusters The roots come first, and each cluster after the one that its lead is from.
 * @property {List<number>} largest Objects, as is the next.
 * @property {List<number>} empty
 * @property {List<Group>} owners
 * @property {number[][]} objects The rows that objects.js unpacks.
 * @property {number[]} references In fours: from, to, the step's text, and how weak it is.
 * @property {string[]} texts Of objects and references.
 * @property {HeapFacts} [base] With all that follow, in a report of leaks.
 * @property {number} [snapshots]
 * @property {HeapFacts[]} [between] Those of a series that have warnings.
 * @property {Balance} [balance]
 * @property {List<Leak>} [leaks]
 * @property {List<Amounts>} [growth]
 */

export {};
