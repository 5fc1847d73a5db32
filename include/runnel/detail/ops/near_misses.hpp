#pragma once

// Written by tools/make_near_misses.py. spelling.hpp says how it is used.

#include <runnel/core/dtype.hpp>
#include <runnel/detail/ops/passes.hpp>
#include <runnel/graph/attributes.hpp>

#include <concepts>

namespace runnel {
class Backward;
}  // namespace runnel

// clang-format off
namespace runnel::detail::near_misses {

struct SlipsOfStateful { enum {
  atateful, btateful, ctateful, dtateful, etateful, ftateful, gtateful, htateful, itateful, jtateful, ktateful,
  ltateful, mtateful, ntateful, otateful, ptateful, qtateful, rtateful, saateful, sateful, satteful, sbateful, scateful,
  sdateful, seateful, sfateful, sgateful, shateful, siateful, sjateful, skateful, slateful, smateful, snateful,
  soateful, spateful, sqateful, srateful, ssateful, sstateful, staaeful, staateful, stabeful, staceful, stadeful,
  staeeful, staeful, staetful, stafeful, stageful, staheful, staieful, stajeful, stakeful, staleful, stameful, staneful,
  staoeful, stapeful, staqeful, stareful, staseful, stataful, statbful, statcful, statdful, stateaul, statebul,
  statecul, statedul, stateeful, stateeul, statefal, statefbl, statefcl, statefdl, statefel, stateffl, statefful,
  statefgl, statefhl, statefil, statefjl, statefkl, statefl, statefll, stateflu, statefml, statefnl, statefol, statefpl,
  statefql, statefrl, statefsl, stateftl, statefu, statefua, statefub, statefuc, statefud, statefue, statefuf, statefug,
  statefuh, statefui, statefuj, statefuk, statefull, statefum, statefun, statefuo, statefup, statefuq, statefur,
  statefus, statefut, statefuu, statefuul, statefuv, statefuw, statefux, statefuy, statefuz, statefvl, statefwl,
  statefxl, statefyl, statefzl, stategul, statehul, stateiul, statejul, statekul, statelul, statemul, statenul,
  stateoul, statepul, statequl, staterul, statesul, statetul, stateufl, stateul, stateuul, statevul, statewul, statexul,
  stateyul, statezul, statfeul, statfful, statful, statgful, stathful, statiful, statjful, statkful, statlful, statmful,
  statnful, statoful, statpful, statqful, statrful, statsful, statteful, stattful, statuful, statvful, statwful,
  statxful, statyful, statzful, staueful, staveful, staweful, staxeful, stayeful, stazeful, stbteful, stcteful,
  stdteful, steteful, stfteful, stgteful, sthteful, stiteful, stjteful, stkteful, stlteful, stmteful, stnteful,
  stoteful, stpteful, stqteful, strteful, ststeful, sttaeful, sttateful, stteful, sttteful, stuteful, stvteful,
  stwteful, stxteful, styteful, stzteful, suateful, svateful, swateful, sxateful, syateful, szateful, tateful, tsateful,
  ttateful, utateful, vtateful, wtateful, xtateful, ytateful, ztateful
}; };
template <class T>
concept NoSlipOfStateful = requires {
  T::atateful; T::btateful; T::ctateful; T::dtateful; T::etateful; T::ftateful; T::gtateful; T::htateful; T::itateful;
  T::jtateful; T::ktateful; T::ltateful; T::mtateful; T::ntateful; T::otateful; T::ptateful; T::qtateful; T::rtateful;
  T::saateful; T::sateful; T::satteful; T::sbateful; T::scateful; T::sdateful; T::seateful; T::sfateful; T::sgateful;
  T::shateful; T::siateful; T::sjateful; T::skateful; T::slateful; T::smateful; T::snateful; T::soateful; T::spateful;
  T::sqateful; T::srateful; T::ssateful; T::sstateful; T::staaeful; T::staateful; T::stabeful; T::staceful; T::stadeful;
  T::staeeful; T::staeful; T::staetful; T::stafeful; T::stageful; T::staheful; T::staieful; T::stajeful; T::stakeful;
  T::staleful; T::stameful; T::staneful; T::staoeful; T::stapeful; T::staqeful; T::stareful; T::staseful; T::stataful;
  T::statbful; T::statcful; T::statdful; T::stateaul; T::statebul; T::statecul; T::statedul; T::stateeful; T::stateeul;
  T::statefal; T::statefbl; T::statefcl; T::statefdl; T::statefel; T::stateffl; T::statefful; T::statefgl; T::statefhl;
  T::statefil; T::statefjl; T::statefkl; T::statefl; T::statefll; T::stateflu; T::statefml; T::statefnl; T::statefol;
  T::statefpl; T::statefql; T::statefrl; T::statefsl; T::stateftl; T::statefu; T::statefua; T::statefub; T::statefuc;
  T::statefud; T::statefue; T::statefuf; T::statefug; T::statefuh; T::statefui; T::statefuj; T::statefuk; T::statefull;
  T::statefum; T::statefun; T::statefuo; T::statefup; T::statefuq; T::statefur; T::statefus; T::statefut; T::statefuu;
  T::statefuul; T::statefuv; T::statefuw; T::statefux; T::statefuy; T::statefuz; T::statefvl; T::statefwl; T::statefxl;
  T::statefyl; T::statefzl; T::stategul; T::statehul; T::stateiul; T::statejul; T::statekul; T::statelul; T::statemul;
  T::statenul; T::stateoul; T::statepul; T::statequl; T::staterul; T::statesul; T::statetul; T::stateufl; T::stateul;
  T::stateuul; T::statevul; T::statewul; T::statexul; T::stateyul; T::statezul; T::statfeul; T::statfful; T::statful;
  T::statgful; T::stathful; T::statiful; T::statjful; T::statkful; T::statlful; T::statmful; T::statnful; T::statoful;
  T::statpful; T::statqful; T::statrful; T::statsful; T::statteful; T::stattful; T::statuful; T::statvful; T::statwful;
  T::statxful; T::statyful; T::statzful; T::staueful; T::staveful; T::staweful; T::staxeful; T::stayeful; T::stazeful;
  T::stbteful; T::stcteful; T::stdteful; T::steteful; T::stfteful; T::stgteful; T::sthteful; T::stiteful; T::stjteful;
  T::stkteful; T::stlteful; T::stmteful; T::stnteful; T::stoteful; T::stpteful; T::stqteful; T::strteful; T::ststeful;
  T::sttaeful; T::sttateful; T::stteful; T::sttteful; T::stuteful; T::stvteful; T::stwteful; T::stxteful; T::styteful;
  T::stzteful; T::suateful; T::svateful; T::swateful; T::sxateful; T::syateful; T::szateful; T::tateful; T::tsateful;
  T::ttateful; T::utateful; T::vtateful; T::wtateful; T::xtateful; T::ytateful; T::ztateful;
};
template <class T>
concept AliasOfStateful =
  requires { T::Stateful; } ||
  requires { T::hasStateful; } ||
  requires { T::has_state; } ||
  requires { T::has_stateful; } ||
  requires { T::isStateful; } ||
  requires { T::is_stateful; } ||
  requires { T::kStateful; } ||
  requires { T::state_ful; } ||
  requires { T::stateful_; } ||
  requires { T::statefuls; };

struct SlipsOfOnlyReads { enum {
  anly_reads, bnly_reads, cnly_reads, dnly_reads, enly_reads, fnly_reads, gnly_reads, hnly_reads, inly_reads,
  jnly_reads, knly_reads, lnly_reads, mnly_reads, nly_reads, nnly_reads, noly_reads, oaly_reads, obly_reads, ocly_reads,
  odly_reads, oely_reads, ofly_reads, ogly_reads, ohly_reads, oily_reads, ojly_reads, okly_reads, olly_reads,
  olny_reads, oly_reads, omly_reads, onay_reads, onby_reads, oncy_reads, ondy_reads, oney_reads, onfy_reads, ongy_reads,
  onhy_reads, oniy_reads, onjy_reads, onky_reads, onl_reads, onl_yreads, onla_reads, onlb_reads, onlc_reads, onld_reads,
  onle_reads, onlf_reads, onlg_reads, onlh_reads, onli_reads, onlj_reads, onlk_reads, onll_reads, onlly_reads,
  onlm_reads, onln_reads, onlo_reads, onlp_reads, onlq_reads, onlr_reads, onls_reads, onlt_reads, onlu_reads,
  onlv_reads, onlw_reads, onlx_reads, only_aeads, only_beads, only_ceads, only_deads, only_eads, only_eeads, only_erads,
  only_feads, only_geads, only_heads, only_ieads, only_jeads, only_keads, only_leads, only_meads, only_neads,
  only_oeads, only_peads, only_qeads, only_raads, only_rads, only_raeds, only_rbads, only_rcads, only_rdads,
  only_reaads, only_reaas, only_reabs, only_reacs, only_read, only_reada, only_readb, only_readc, only_readd,
  only_readds, only_reade, only_readf, only_readg, only_readh, only_readi, only_readj, only_readk, only_readl,
  only_readm, only_readn, only_reado, only_readp, only_readq, only_readr, only_readss, only_readt, only_readu,
  only_readv, only_readw, only_readx, only_ready, only_readz, only_reaes, only_reafs, only_reags, only_reahs,
  only_reais, only_reajs, only_reaks, only_reals, only_reams, only_reans, only_reaos, only_reaps, only_reaqs,
  only_rears, only_reas, only_reasd, only_reass, only_reats, only_reaus, only_reavs, only_reaws, only_reaxs, only_reays,
  only_reazs, only_rebds, only_recds, only_redas, only_redds, only_reds, only_reeads, only_reeds, only_refds,
  only_regds, only_rehds, only_reids, only_rejds, only_rekds, only_relds, only_remds, only_rends, only_reods,
  only_repds, only_reqds, only_rerds, only_resds, only_retds, only_reuds, only_revds, only_rewds, only_rexds,
  only_reyds, only_rezds, only_rfads, only_rgads, only_rhads, only_riads, only_rjads, only_rkads, only_rlads,
  only_rmads, only_rnads, only_roads, only_rpads, only_rqads, only_rrads, only_rreads, only_rsads, only_rtads,
  only_ruads, only_rvads, only_rwads, only_rxads, only_ryads, only_rzads, only_seads, only_teads, only_ueads,
  only_veads, only_weads, only_xeads, only_yeads, only_zeads, onlyr_eads, onlyreads, onlyy_reads, onlz_reads,
  onmy_reads, onnly_reads, onny_reads, onoy_reads, onpy_reads, onqy_reads, onry_reads, onsy_reads, onty_reads,
  onuy_reads, onvy_reads, onwy_reads, onxy_reads, ony_reads, onyl_reads, onyy_reads, onzy_reads, ooly_reads,
  oonly_reads, oply_reads, oqly_reads, orly_reads, osly_reads, otly_reads, ouly_reads, ovly_reads, owly_reads,
  oxly_reads, oyly_reads, ozly_reads, pnly_reads, qnly_reads, rnly_reads, snly_reads, tnly_reads, unly_reads,
  vnly_reads, wnly_reads, xnly_reads, ynly_reads, znly_reads
}; };
template <class T>
concept NoSlipOfOnlyReads = requires {
  T::anly_reads; T::bnly_reads; T::cnly_reads; T::dnly_reads; T::enly_reads; T::fnly_reads; T::gnly_reads;
  T::hnly_reads; T::inly_reads; T::jnly_reads; T::knly_reads; T::lnly_reads; T::mnly_reads; T::nly_reads; T::nnly_reads;
  T::noly_reads; T::oaly_reads; T::obly_reads; T::ocly_reads; T::odly_reads; T::oely_reads; T::ofly_reads;
  T::ogly_reads; T::ohly_reads; T::oily_reads; T::ojly_reads; T::okly_reads; T::olly_reads; T::olny_reads; T::oly_reads;
  T::omly_reads; T::onay_reads; T::onby_reads; T::oncy_reads; T::ondy_reads; T::oney_reads; T::onfy_reads;
  T::ongy_reads; T::onhy_reads; T::oniy_reads; T::onjy_reads; T::onky_reads; T::onl_reads; T::onl_yreads; T::onla_reads;
  T::onlb_reads; T::onlc_reads; T::onld_reads; T::onle_reads; T::onlf_reads; T::onlg_reads; T::onlh_reads;
  T::onli_reads; T::onlj_reads; T::onlk_reads; T::onll_reads; T::onlly_reads; T::onlm_reads; T::onln_reads;
  T::onlo_reads; T::onlp_reads; T::onlq_reads; T::onlr_reads; T::onls_reads; T::onlt_reads; T::onlu_reads;
  T::onlv_reads; T::onlw_reads; T::onlx_reads; T::only_aeads; T::only_beads; T::only_ceads; T::only_deads; T::only_eads;
  T::only_eeads; T::only_erads; T::only_feads; T::only_geads; T::only_heads; T::only_ieads; T::only_jeads;
  T::only_keads; T::only_leads; T::only_meads; T::only_neads; T::only_oeads; T::only_peads; T::only_qeads;
  T::only_raads; T::only_rads; T::only_raeds; T::only_rbads; T::only_rcads; T::only_rdads; T::only_reaads;
  T::only_reaas; T::only_reabs; T::only_reacs; T::only_read; T::only_reada; T::only_readb; T::only_readc; T::only_readd;
  T::only_readds; T::only_reade; T::only_readf; T::only_readg; T::only_readh; T::only_readi; T::only_readj;
  T::only_readk; T::only_readl; T::only_readm; T::only_readn; T::only_reado; T::only_readp; T::only_readq;
  T::only_readr; T::only_readss; T::only_readt; T::only_readu; T::only_readv; T::only_readw; T::only_readx;
  T::only_ready; T::only_readz; T::only_reaes; T::only_reafs; T::only_reags; T::only_reahs; T::only_reais;
  T::only_reajs; T::only_reaks; T::only_reals; T::only_reams; T::only_reans; T::only_reaos; T::only_reaps;
  T::only_reaqs; T::only_rears; T::only_reas; T::only_reasd; T::only_reass; T::only_reats; T::only_reaus; T::only_reavs;
  T::only_reaws; T::only_reaxs; T::only_reays; T::only_reazs; T::only_rebds; T::only_recds; T::only_redas;
  T::only_redds; T::only_reds; T::only_reeads; T::only_reeds; T::only_refds; T::only_regds; T::only_rehds;
  T::only_reids; T::only_rejds; T::only_rekds; T::only_relds; T::only_remds; T::only_rends; T::only_reods;
  T::only_repds; T::only_reqds; T::only_rerds; T::only_resds; T::only_retds; T::only_reuds; T::only_revds;
  T::only_rewds; T::only_rexds; T::only_reyds; T::only_rezds; T::only_rfads; T::only_rgads; T::only_rhads;
  T::only_riads; T::only_rjads; T::only_rkads; T::only_rlads; T::only_rmads; T::only_rnads; T::only_roads;
  T::only_rpads; T::only_rqads; T::only_rrads; T::only_rreads; T::only_rsads; T::only_rtads; T::only_ruads;
  T::only_rvads; T::only_rwads; T::only_rxads; T::only_ryads; T::only_rzads; T::only_seads; T::only_teads;
  T::only_ueads; T::only_veads; T::only_weads; T::only_xeads; T::only_yeads; T::only_zeads; T::onlyr_eads; T::onlyreads;
  T::onlyy_reads; T::onlz_reads; T::onmy_reads; T::onnly_reads; T::onny_reads; T::onoy_reads; T::onpy_reads;
  T::onqy_reads; T::onry_reads; T::onsy_reads; T::onty_reads; T::onuy_reads; T::onvy_reads; T::onwy_reads;
  T::onxy_reads; T::ony_reads; T::onyl_reads; T::onyy_reads; T::onzy_reads; T::ooly_reads; T::oonly_reads;
  T::oply_reads; T::oqly_reads; T::orly_reads; T::osly_reads; T::otly_reads; T::ouly_reads; T::ovly_reads;
  T::owly_reads; T::oxly_reads; T::oyly_reads; T::ozly_reads; T::pnly_reads; T::qnly_reads; T::rnly_reads;
  T::snly_reads; T::tnly_reads; T::unly_reads; T::vnly_reads; T::wnly_reads; T::xnly_reads; T::ynly_reads;
  T::znly_reads;
};
template <class T>
concept AliasOfOnlyReads =
  requires { T::OnlyReads; } ||
  requires { T::hasOnlyReads; } ||
  requires { T::has_only_reads; } ||
  requires { T::isOnlyReads; } ||
  requires { T::is_only_reads; } ||
  requires { T::kOnlyReads; } ||
  requires { T::onlyReads; } ||
  requires { T::only_reads_; } ||
  requires { T::read_only; } ||
  requires { T::readonly; } ||
  requires { T::reads_only; };

struct SlipsOfStopsGradient { enum {
  atops_gradient, btops_gradient, ctops_gradient, dtops_gradient, etops_gradient, ftops_gradient, gtops_gradient,
  htops_gradient, itops_gradient, jtops_gradient, ktops_gradient, ltops_gradient, mtops_gradient, ntops_gradient,
  otops_gradient, ptops_gradient, qtops_gradient, rtops_gradient, saops_gradient, sbops_gradient, scops_gradient,
  sdops_gradient, seops_gradient, sfops_gradient, sgops_gradient, shops_gradient, siops_gradient, sjops_gradient,
  skops_gradient, slops_gradient, smops_gradient, snops_gradient, soops_gradient, sops_gradient, sotps_gradient,
  spops_gradient, sqops_gradient, srops_gradient, ssops_gradient, sstops_gradient, staps_gradient, stbps_gradient,
  stcps_gradient, stdps_gradient, steps_gradient, stfps_gradient, stgps_gradient, sthps_gradient, stips_gradient,
  stjps_gradient, stkps_gradient, stlps_gradient, stmps_gradient, stnps_gradient, stoas_gradient, stobs_gradient,
  stocs_gradient, stods_gradient, stoes_gradient, stofs_gradient, stogs_gradient, stohs_gradient, stois_gradient,
  stojs_gradient, stoks_gradient, stols_gradient, stoms_gradient, stons_gradient, stoops_gradient, stoos_gradient,
  stop_gradient, stop_sgradient, stopa_gradient, stopb_gradient, stopc_gradient, stopd_gradient, stope_gradient,
  stopf_gradient, stopg_gradient, stoph_gradient, stopi_gradient, stopj_gradient, stopk_gradient, stopl_gradient,
  stopm_gradient, stopn_gradient, stopo_gradient, stopp_gradient, stopps_gradient, stopq_gradient, stopr_gradient,
  stops_aradient, stops_bradient, stops_cradient, stops_dradient, stops_eradient, stops_fradient, stops_gaadient,
  stops_gadient, stops_gardient, stops_gbadient, stops_gcadient, stops_gdadient, stops_geadient, stops_gfadient,
  stops_ggadient, stops_ggradient, stops_ghadient, stops_giadient, stops_gjadient, stops_gkadient, stops_gladient,
  stops_gmadient, stops_gnadient, stops_goadient, stops_gpadient, stops_gqadient, stops_graadient, stops_graaient,
  stops_grabient, stops_gracient, stops_gradaent, stops_gradbent, stops_gradcent, stops_graddent, stops_graddient,
  stops_gradeent, stops_gradeint, stops_gradent, stops_gradfent, stops_gradgent, stops_gradhent, stops_gradiant,
  stops_gradibnt, stops_gradicnt, stops_gradidnt, stops_gradieat, stops_gradiebt, stops_gradiect, stops_gradiedt,
  stops_gradieent, stops_gradieet, stops_gradieft, stops_gradiegt, stops_gradieht, stops_gradieit, stops_gradiejt,
  stops_gradiekt, stops_gradielt, stops_gradiemt, stops_gradien, stops_gradiena, stops_gradienb, stops_gradienc,
  stops_gradiend, stops_gradiene, stops_gradienf, stops_gradieng, stops_gradienh, stops_gradieni, stops_gradienj,
  stops_gradienk, stops_gradienl, stops_gradienm, stops_gradienn, stops_gradiennt, stops_gradieno, stops_gradienp,
  stops_gradienq, stops_gradienr, stops_gradiens, stops_gradientt, stops_gradienu, stops_gradienv, stops_gradienw,
  stops_gradienx, stops_gradieny, stops_gradienz, stops_gradieot, stops_gradiept, stops_gradieqt, stops_gradiert,
  stops_gradiest, stops_gradiet, stops_gradietn, stops_gradiett, stops_gradieut, stops_gradievt, stops_gradiewt,
  stops_gradiext, stops_gradieyt, stops_gradiezt, stops_gradifnt, stops_gradignt, stops_gradihnt, stops_gradiient,
  stops_gradiint, stops_gradijnt, stops_gradiknt, stops_gradilnt, stops_gradimnt, stops_gradinet, stops_gradinnt,
  stops_gradint, stops_gradiont, stops_gradipnt, stops_gradiqnt, stops_gradirnt, stops_gradisnt, stops_graditnt,
  stops_gradiunt, stops_gradivnt, stops_gradiwnt, stops_gradixnt, stops_gradiynt, stops_gradiznt, stops_gradjent,
  stops_gradkent, stops_gradlent, stops_gradment, stops_gradnent, stops_gradoent, stops_gradpent, stops_gradqent,
  stops_gradrent, stops_gradsent, stops_gradtent, stops_graduent, stops_gradvent, stops_gradwent, stops_gradxent,
  stops_gradyent, stops_gradzent, stops_graeient, stops_grafient, stops_gragient, stops_grahient, stops_graident,
  stops_graient, stops_graiient, stops_grajient, stops_grakient, stops_gralient, stops_gramient, stops_granient,
  stops_graoient, stops_grapient, stops_graqient, stops_grarient, stops_grasient, stops_gratient, stops_grauient,
  stops_gravient, stops_grawient, stops_graxient, stops_grayient, stops_grazient, stops_grbdient, stops_grcdient,
  stops_grdaient, stops_grddient, stops_grdient, stops_gredient, stops_grfdient, stops_grgdient, stops_grhdient,
  stops_gridient, stops_grjdient, stops_grkdient, stops_grldient, stops_grmdient, stops_grndient, stops_grodient,
  stops_grpdient, stops_grqdient, stops_grradient, stops_grrdient, stops_grsdient, stops_grtdient, stops_grudient,
  stops_grvdient, stops_grwdient, stops_grxdient, stops_grydient, stops_grzdient, stops_gsadient, stops_gtadient,
  stops_guadient, stops_gvadient, stops_gwadient, stops_gxadient, stops_gyadient, stops_gzadient, stops_hradient,
  stops_iradient, stops_jradient, stops_kradient, stops_lradient, stops_mradient, stops_nradient, stops_oradient,
  stops_pradient, stops_qradient, stops_radient, stops_rgadient, stops_rradient, stops_sradient, stops_tradient,
  stops_uradient, stops_vradient, stops_wradient, stops_xradient, stops_yradient, stops_zradient, stopsg_radient,
  stopsgradient, stopss_gradient, stopt_gradient, stopu_gradient, stopv_gradient, stopw_gradient, stopx_gradient,
  stopy_gradient, stopz_gradient, stoqs_gradient, stors_gradient, stos_gradient, stosp_gradient, stoss_gradient,
  stots_gradient, stous_gradient, stovs_gradient, stows_gradient, stoxs_gradient, stoys_gradient, stozs_gradient,
  stpos_gradient, stpps_gradient, stps_gradient, stqps_gradient, strps_gradient, stsps_gradient, sttops_gradient,
  sttps_gradient, stups_gradient, stvps_gradient, stwps_gradient, stxps_gradient, styps_gradient, stzps_gradient,
  suops_gradient, svops_gradient, swops_gradient, sxops_gradient, syops_gradient, szops_gradient, tops_gradient,
  tsops_gradient, ttops_gradient, utops_gradient, vtops_gradient, wtops_gradient, xtops_gradient, ytops_gradient,
  ztops_gradient
}; };
template <class T>
concept NoSlipOfStopsGradient = requires {
  T::atops_gradient; T::btops_gradient; T::ctops_gradient; T::dtops_gradient; T::etops_gradient; T::ftops_gradient;
  T::gtops_gradient; T::htops_gradient; T::itops_gradient; T::jtops_gradient; T::ktops_gradient; T::ltops_gradient;
  T::mtops_gradient; T::ntops_gradient; T::otops_gradient; T::ptops_gradient; T::qtops_gradient; T::rtops_gradient;
  T::saops_gradient; T::sbops_gradient; T::scops_gradient; T::sdops_gradient; T::seops_gradient; T::sfops_gradient;
  T::sgops_gradient; T::shops_gradient; T::siops_gradient; T::sjops_gradient; T::skops_gradient; T::slops_gradient;
  T::smops_gradient; T::snops_gradient; T::soops_gradient; T::sops_gradient; T::sotps_gradient; T::spops_gradient;
  T::sqops_gradient; T::srops_gradient; T::ssops_gradient; T::sstops_gradient; T::staps_gradient; T::stbps_gradient;
  T::stcps_gradient; T::stdps_gradient; T::steps_gradient; T::stfps_gradient; T::stgps_gradient; T::sthps_gradient;
  T::stips_gradient; T::stjps_gradient; T::stkps_gradient; T::stlps_gradient; T::stmps_gradient; T::stnps_gradient;
  T::stoas_gradient; T::stobs_gradient; T::stocs_gradient; T::stods_gradient; T::stoes_gradient; T::stofs_gradient;
  T::stogs_gradient; T::stohs_gradient; T::stois_gradient; T::stojs_gradient; T::stoks_gradient; T::stols_gradient;
  T::stoms_gradient; T::stons_gradient; T::stoops_gradient; T::stoos_gradient; T::stop_gradient; T::stop_sgradient;
  T::stopa_gradient; T::stopb_gradient; T::stopc_gradient; T::stopd_gradient; T::stope_gradient; T::stopf_gradient;
  T::stopg_gradient; T::stoph_gradient; T::stopi_gradient; T::stopj_gradient; T::stopk_gradient; T::stopl_gradient;
  T::stopm_gradient; T::stopn_gradient; T::stopo_gradient; T::stopp_gradient; T::stopps_gradient; T::stopq_gradient;
  T::stopr_gradient; T::stops_aradient; T::stops_bradient; T::stops_cradient; T::stops_dradient; T::stops_eradient;
  T::stops_fradient; T::stops_gaadient; T::stops_gadient; T::stops_gardient; T::stops_gbadient; T::stops_gcadient;
  T::stops_gdadient; T::stops_geadient; T::stops_gfadient; T::stops_ggadient; T::stops_ggradient; T::stops_ghadient;
  T::stops_giadient; T::stops_gjadient; T::stops_gkadient; T::stops_gladient; T::stops_gmadient; T::stops_gnadient;
  T::stops_goadient; T::stops_gpadient; T::stops_gqadient; T::stops_graadient; T::stops_graaient; T::stops_grabient;
  T::stops_gracient; T::stops_gradaent; T::stops_gradbent; T::stops_gradcent; T::stops_graddent; T::stops_graddient;
  T::stops_gradeent; T::stops_gradeint; T::stops_gradent; T::stops_gradfent; T::stops_gradgent; T::stops_gradhent;
  T::stops_gradiant; T::stops_gradibnt; T::stops_gradicnt; T::stops_gradidnt; T::stops_gradieat; T::stops_gradiebt;
  T::stops_gradiect; T::stops_gradiedt; T::stops_gradieent; T::stops_gradieet; T::stops_gradieft; T::stops_gradiegt;
  T::stops_gradieht; T::stops_gradieit; T::stops_gradiejt; T::stops_gradiekt; T::stops_gradielt; T::stops_gradiemt;
  T::stops_gradien; T::stops_gradiena; T::stops_gradienb; T::stops_gradienc; T::stops_gradiend; T::stops_gradiene;
  T::stops_gradienf; T::stops_gradieng; T::stops_gradienh; T::stops_gradieni; T::stops_gradienj; T::stops_gradienk;
  T::stops_gradienl; T::stops_gradienm; T::stops_gradienn; T::stops_gradiennt; T::stops_gradieno; T::stops_gradienp;
  T::stops_gradienq; T::stops_gradienr; T::stops_gradiens; T::stops_gradientt; T::stops_gradienu; T::stops_gradienv;
  T::stops_gradienw; T::stops_gradienx; T::stops_gradieny; T::stops_gradienz; T::stops_gradieot; T::stops_gradiept;
  T::stops_gradieqt; T::stops_gradiert; T::stops_gradiest; T::stops_gradiet; T::stops_gradietn; T::stops_gradiett;
  T::stops_gradieut; T::stops_gradievt; T::stops_gradiewt; T::stops_gradiext; T::stops_gradieyt; T::stops_gradiezt;
  T::stops_gradifnt; T::stops_gradignt; T::stops_gradihnt; T::stops_gradiient; T::stops_gradiint; T::stops_gradijnt;
  T::stops_gradiknt; T::stops_gradilnt; T::stops_gradimnt; T::stops_gradinet; T::stops_gradinnt; T::stops_gradint;
  T::stops_gradiont; T::stops_gradipnt; T::stops_gradiqnt; T::stops_gradirnt; T::stops_gradisnt; T::stops_graditnt;
  T::stops_gradiunt; T::stops_gradivnt; T::stops_gradiwnt; T::stops_gradixnt; T::stops_gradiynt; T::stops_gradiznt;
  T::stops_gradjent; T::stops_gradkent; T::stops_gradlent; T::stops_gradment; T::stops_gradnent; T::stops_gradoent;
  T::stops_gradpent; T::stops_gradqent; T::stops_gradrent; T::stops_gradsent; T::stops_gradtent; T::stops_graduent;
  T::stops_gradvent; T::stops_gradwent; T::stops_gradxent; T::stops_gradyent; T::stops_gradzent; T::stops_graeient;
  T::stops_grafient; T::stops_gragient; T::stops_grahient; T::stops_graident; T::stops_graient; T::stops_graiient;
  T::stops_grajient; T::stops_grakient; T::stops_gralient; T::stops_gramient; T::stops_granient; T::stops_graoient;
  T::stops_grapient; T::stops_graqient; T::stops_grarient; T::stops_grasient; T::stops_gratient; T::stops_grauient;
  T::stops_gravient; T::stops_grawient; T::stops_graxient; T::stops_grayient; T::stops_grazient; T::stops_grbdient;
  T::stops_grcdient; T::stops_grdaient; T::stops_grddient; T::stops_grdient; T::stops_gredient; T::stops_grfdient;
  T::stops_grgdient; T::stops_grhdient; T::stops_gridient; T::stops_grjdient; T::stops_grkdient; T::stops_grldient;
  T::stops_grmdient; T::stops_grndient; T::stops_grodient; T::stops_grpdient; T::stops_grqdient; T::stops_grradient;
  T::stops_grrdient; T::stops_grsdient; T::stops_grtdient; T::stops_grudient; T::stops_grvdient; T::stops_grwdient;
  T::stops_grxdient; T::stops_grydient; T::stops_grzdient; T::stops_gsadient; T::stops_gtadient; T::stops_guadient;
  T::stops_gvadient; T::stops_gwadient; T::stops_gxadient; T::stops_gyadient; T::stops_gzadient; T::stops_hradient;
  T::stops_iradient; T::stops_jradient; T::stops_kradient; T::stops_lradient; T::stops_mradient; T::stops_nradient;
  T::stops_oradient; T::stops_pradient; T::stops_qradient; T::stops_radient; T::stops_rgadient; T::stops_rradient;
  T::stops_sradient; T::stops_tradient; T::stops_uradient; T::stops_vradient; T::stops_wradient; T::stops_xradient;
  T::stops_yradient; T::stops_zradient; T::stopsg_radient; T::stopsgradient; T::stopss_gradient; T::stopt_gradient;
  T::stopu_gradient; T::stopv_gradient; T::stopw_gradient; T::stopx_gradient; T::stopy_gradient; T::stopz_gradient;
  T::stoqs_gradient; T::stors_gradient; T::stos_gradient; T::stosp_gradient; T::stoss_gradient; T::stots_gradient;
  T::stous_gradient; T::stovs_gradient; T::stows_gradient; T::stoxs_gradient; T::stoys_gradient; T::stozs_gradient;
  T::stpos_gradient; T::stpps_gradient; T::stps_gradient; T::stqps_gradient; T::strps_gradient; T::stsps_gradient;
  T::sttops_gradient; T::sttps_gradient; T::stups_gradient; T::stvps_gradient; T::stwps_gradient; T::stxps_gradient;
  T::styps_gradient; T::stzps_gradient; T::suops_gradient; T::svops_gradient; T::swops_gradient; T::sxops_gradient;
  T::syops_gradient; T::szops_gradient; T::tops_gradient; T::tsops_gradient; T::ttops_gradient; T::utops_gradient;
  T::vtops_gradient; T::wtops_gradient; T::xtops_gradient; T::ytops_gradient; T::ztops_gradient;
};
template <class T>
concept AliasOfStopsGradient =
  requires { T::StopsGradient; } ||
  requires { T::hasStopsGradient; } ||
  requires { T::has_stops_gradient; } ||
  requires { T::isStopsGradient; } ||
  requires { T::is_stops_gradient; } ||
  requires { T::kStopsGradient; } ||
  requires { T::no_gradient; } ||
  requires { T::stopsGradient; } ||
  requires { T::stops_gradient_; } ||
  requires { T::stops_gradients; };

struct SlipsOfTypes { enum {
  aypes, bypes, cypes, dypes, eypes, fypes, gypes, hypes, iypes, jypes, kypes, lypes, mypes, nypes, oypes, pypes, qypes,
  rypes, sypes, tbpes, tcpes, tdpes, tepes, tfpes, tgpes, thpes, tipes, tjpes, tkpes, tlpes, tmpes, tnpes, topes, tpes,
  tppes, tpyes, tqpes, trpes, tspes, ttpes, ttypes, tupes, tvpes, twpes, txpes, tyaes, tybes, tyces, tydes, tyees,
  tyeps, tyes, tyfes, tyges, tyhes, tyies, tyjes, tykes, tyles, tymes, tynes, tyoes, typas, typbs, typcs, typds, typea,
  typeb, typec, typee, typees, typef, typeg, typeh, typei, typej, typek, typel, typem, typen, typeo, typep, typeq,
  typess, typet, typeu, typev, typew, typex, typey, typez, typfs, typgs, typhs, typis, typjs, typks, typls, typms,
  typns, typpes, typps, typqs, typrs, typs, typse, typss, typts, typus, typvs, typws, typxs, typys, typzs, tyqes, tyres,
  tyses, tytes, tyues, tyves, tywes, tyxes, tyyes, tyypes, tyzes, tzpes, uypes, vypes, wypes, xypes, ypes, ytpes, yypes,
  zypes
}; };
template <class T>
concept NoSlipOfTypes = requires {
  T::aypes; T::bypes; T::cypes; T::dypes; T::eypes; T::fypes; T::gypes; T::hypes; T::iypes; T::jypes; T::kypes;
  T::lypes; T::mypes; T::nypes; T::oypes; T::pypes; T::qypes; T::rypes; T::sypes; T::tbpes; T::tcpes; T::tdpes;
  T::tepes; T::tfpes; T::tgpes; T::thpes; T::tipes; T::tjpes; T::tkpes; T::tlpes; T::tmpes; T::tnpes; T::topes; T::tpes;
  T::tppes; T::tpyes; T::tqpes; T::trpes; T::tspes; T::ttpes; T::ttypes; T::tupes; T::tvpes; T::twpes; T::txpes;
  T::tyaes; T::tybes; T::tyces; T::tydes; T::tyees; T::tyeps; T::tyes; T::tyfes; T::tyges; T::tyhes; T::tyies; T::tyjes;
  T::tykes; T::tyles; T::tymes; T::tynes; T::tyoes; T::typas; T::typbs; T::typcs; T::typds; T::typea; T::typeb;
  T::typec; T::typee; T::typees; T::typef; T::typeg; T::typeh; T::typei; T::typej; T::typek; T::typel; T::typem;
  T::typen; T::typeo; T::typep; T::typeq; T::typess; T::typet; T::typeu; T::typev; T::typew; T::typex; T::typey;
  T::typez; T::typfs; T::typgs; T::typhs; T::typis; T::typjs; T::typks; T::typls; T::typms; T::typns; T::typpes;
  T::typps; T::typqs; T::typrs; T::typs; T::typse; T::typss; T::typts; T::typus; T::typvs; T::typws; T::typxs; T::typys;
  T::typzs; T::tyqes; T::tyres; T::tyses; T::tytes; T::tyues; T::tyves; T::tywes; T::tyxes; T::tyyes; T::tyypes;
  T::tyzes; T::tzpes; T::uypes; T::vypes; T::wypes; T::xypes; T::ypes; T::ytpes; T::yypes; T::zypes;
};
template <class T>
concept AliasOfTypes =
  requires { { T::Types } -> std::convertible_to<DTypeSet>; } ||
  requires { { T::allowed_types } -> std::convertible_to<DTypeSet>; } ||
  requires { { T::dtypes } -> std::convertible_to<DTypeSet>; } ||
  requires { { T::hasTypes } -> std::convertible_to<DTypeSet>; } ||
  requires { { T::has_types } -> std::convertible_to<DTypeSet>; } ||
  requires { { T::isTypes } -> std::convertible_to<DTypeSet>; } ||
  requires { { T::is_types } -> std::convertible_to<DTypeSet>; } ||
  requires { { T::kTypes } -> std::convertible_to<DTypeSet>; } ||
  requires { { T::supported_types } -> std::convertible_to<DTypeSet>; } ||
  requires { { T::tapes } -> std::convertible_to<DTypeSet>; } ||
  requires { { T::type } -> std::convertible_to<DTypeSet>; } ||
  requires { { T::typed } -> std::convertible_to<DTypeSet>; } ||
  requires { { T::typer } -> std::convertible_to<DTypeSet>; } ||
  requires { { T::types_ } -> std::convertible_to<DTypeSet>; } ||
  requires { { T::typos } -> std::convertible_to<DTypeSet>; };

struct SlipsOfDefaults { enum {
  aefaults, befaults, cefaults, dafaults, dbfaults, dcfaults, ddefaults, ddfaults, deaaults, deafults, deaults,
  debaults, decaults, dedaults, deeaults, deefaults, defaalts, defaaults, defablts, defaclts, defadlts, defaelts,
  defaflts, defaglts, defahlts, defailts, defajlts, defaklts, defallts, defalts, defaluts, defamlts, defanlts, defaolts,
  defaplts, defaqlts, defarlts, defaslts, defatlts, defauats, defaubts, defaucts, defaudts, defauets, defaufts,
  defaugts, defauhts, defauits, defaujts, defaukts, defaulas, defaulbs, defaulcs, defaulds, defaules, defaulfs,
  defaulgs, defaulhs, defaulis, defauljs, defaulks, defaulls, defaullts, defaulms, defaulns, defaulos, defaulps,
  defaulqs, defaulrs, defauls, defaulss, defaulst, defaulta, defaultb, defaultc, defaultd, defaulte, defaultf, defaultg,
  defaulth, defaulti, defaultj, defaultk, defaultl, defaultm, defaultn, defaulto, defaultp, defaultq, defaultr,
  defaultss, defaultt, defaultts, defaultu, defaultv, defaultw, defaultx, defaulty, defaultz, defaulus, defaulvs,
  defaulws, defaulxs, defaulys, defaulzs, defaumts, defaunts, defauots, defaupts, defauqts, defaurts, defausts,
  defautls, defauts, defautts, defauults, defauuts, defauvts, defauwts, defauxts, defauyts, defauzts, defavlts,
  defawlts, defaxlts, defaylts, defazlts, defbults, defcults, defdults, defeults, deffaults, deffults, defgults,
  defhults, defiults, defjults, defkults, deflults, defmults, defnults, defoults, defpults, defqults, defrults,
  defsults, deftults, defualts, defults, defuults, defvults, defwults, defxults, defyults, defzults, degaults, dehaults,
  deiaults, dejaults, dekaults, delaults, demaults, denaults, deoaults, depaults, deqaults, deraults, desaults,
  detaults, deuaults, devaults, dewaults, dexaults, deyaults, dezaults, dfaults, dfeaults, dffaults, dgfaults, dhfaults,
  difaults, djfaults, dkfaults, dlfaults, dmfaults, dnfaults, dofaults, dpfaults, dqfaults, drfaults, dsfaults,
  dtfaults, dufaults, dvfaults, dwfaults, dxfaults, dyfaults, dzfaults, edfaults, eefaults, efaults, fefaults, gefaults,
  hefaults, iefaults, jefaults, kefaults, lefaults, mefaults, nefaults, oefaults, pefaults, qefaults, refaults,
  sefaults, tefaults, uefaults, vefaults, wefaults, xefaults, yefaults, zefaults
}; };
template <class T>
concept NoSlipOfDefaults = requires {
  T::aefaults; T::befaults; T::cefaults; T::dafaults; T::dbfaults; T::dcfaults; T::ddefaults; T::ddfaults; T::deaaults;
  T::deafults; T::deaults; T::debaults; T::decaults; T::dedaults; T::deeaults; T::deefaults; T::defaalts; T::defaaults;
  T::defablts; T::defaclts; T::defadlts; T::defaelts; T::defaflts; T::defaglts; T::defahlts; T::defailts; T::defajlts;
  T::defaklts; T::defallts; T::defalts; T::defaluts; T::defamlts; T::defanlts; T::defaolts; T::defaplts; T::defaqlts;
  T::defarlts; T::defaslts; T::defatlts; T::defauats; T::defaubts; T::defaucts; T::defaudts; T::defauets; T::defaufts;
  T::defaugts; T::defauhts; T::defauits; T::defaujts; T::defaukts; T::defaulas; T::defaulbs; T::defaulcs; T::defaulds;
  T::defaules; T::defaulfs; T::defaulgs; T::defaulhs; T::defaulis; T::defauljs; T::defaulks; T::defaulls; T::defaullts;
  T::defaulms; T::defaulns; T::defaulos; T::defaulps; T::defaulqs; T::defaulrs; T::defauls; T::defaulss; T::defaulst;
  T::defaulta; T::defaultb; T::defaultc; T::defaultd; T::defaulte; T::defaultf; T::defaultg; T::defaulth; T::defaulti;
  T::defaultj; T::defaultk; T::defaultl; T::defaultm; T::defaultn; T::defaulto; T::defaultp; T::defaultq; T::defaultr;
  T::defaultss; T::defaultt; T::defaultts; T::defaultu; T::defaultv; T::defaultw; T::defaultx; T::defaulty; T::defaultz;
  T::defaulus; T::defaulvs; T::defaulws; T::defaulxs; T::defaulys; T::defaulzs; T::defaumts; T::defaunts; T::defauots;
  T::defaupts; T::defauqts; T::defaurts; T::defausts; T::defautls; T::defauts; T::defautts; T::defauults; T::defauuts;
  T::defauvts; T::defauwts; T::defauxts; T::defauyts; T::defauzts; T::defavlts; T::defawlts; T::defaxlts; T::defaylts;
  T::defazlts; T::defbults; T::defcults; T::defdults; T::defeults; T::deffaults; T::deffults; T::defgults; T::defhults;
  T::defiults; T::defjults; T::defkults; T::deflults; T::defmults; T::defnults; T::defoults; T::defpults; T::defqults;
  T::defrults; T::defsults; T::deftults; T::defualts; T::defults; T::defuults; T::defvults; T::defwults; T::defxults;
  T::defyults; T::defzults; T::degaults; T::dehaults; T::deiaults; T::dejaults; T::dekaults; T::delaults; T::demaults;
  T::denaults; T::deoaults; T::depaults; T::deqaults; T::deraults; T::desaults; T::detaults; T::deuaults; T::devaults;
  T::dewaults; T::dexaults; T::deyaults; T::dezaults; T::dfaults; T::dfeaults; T::dffaults; T::dgfaults; T::dhfaults;
  T::difaults; T::djfaults; T::dkfaults; T::dlfaults; T::dmfaults; T::dnfaults; T::dofaults; T::dpfaults; T::dqfaults;
  T::drfaults; T::dsfaults; T::dtfaults; T::dufaults; T::dvfaults; T::dwfaults; T::dxfaults; T::dyfaults; T::dzfaults;
  T::edfaults; T::eefaults; T::efaults; T::fefaults; T::gefaults; T::hefaults; T::iefaults; T::jefaults; T::kefaults;
  T::lefaults; T::mefaults; T::nefaults; T::oefaults; T::pefaults; T::qefaults; T::refaults; T::sefaults; T::tefaults;
  T::uefaults; T::vefaults; T::wefaults; T::xefaults; T::yefaults; T::zefaults;
};
template <class T>
concept AliasOfDefaults =
  requires { { T::Defaults() } -> std::same_as<Attributes>; } ||
  requires { { T::attributes() } -> std::same_as<Attributes>; } ||
  requires { { T::default_() } -> std::same_as<Attributes>; } ||
  requires { { T::default_attributes() } -> std::same_as<Attributes>; } ||
  requires { { T::defaults_() } -> std::same_as<Attributes>; } ||
  requires { { T::hasDefaults() } -> std::same_as<Attributes>; } ||
  requires { { T::has_defaults() } -> std::same_as<Attributes>; } ||
  requires { { T::isDefaults() } -> std::same_as<Attributes>; } ||
  requires { { T::is_defaults() } -> std::same_as<Attributes>; } ||
  requires { { T::kDefaults() } -> std::same_as<Attributes>; };

struct SlipsOfGradient { enum {
  aradient, bradient, cradient, dradient, eradient, fradient, gaadient, gadient, gardient, gbadient, gcadient, gdadient,
  geadient, gfadient, ggadient, ggradient, ghadient, giadient, gjadient, gkadient, gladient, gmadient, gnadient,
  goadient, gpadient, gqadient, graadient, graaient, grabient, gracient, gradaent, gradbent, gradcent, graddent,
  graddient, gradeent, gradeint, gradent, gradfent, gradgent, gradhent, gradiant, gradibnt, gradicnt, gradidnt,
  gradieat, gradiebt, gradiect, gradiedt, gradieent, gradieet, gradieft, gradiegt, gradieht, gradieit, gradiejt,
  gradiekt, gradielt, gradiemt, gradien, gradiena, gradienb, gradienc, gradiend, gradiene, gradienf, gradieng, gradienh,
  gradieni, gradienj, gradienk, gradienl, gradienm, gradienn, gradiennt, gradieno, gradienp, gradienq, gradienr,
  gradiens, gradientt, gradienu, gradienv, gradienw, gradienx, gradieny, gradienz, gradieot, gradiept, gradieqt,
  gradiert, gradiest, gradiet, gradietn, gradiett, gradieut, gradievt, gradiewt, gradiext, gradieyt, gradiezt, gradifnt,
  gradignt, gradihnt, gradiient, gradiint, gradijnt, gradiknt, gradilnt, gradimnt, gradinet, gradinnt, gradint,
  gradiont, gradipnt, gradiqnt, gradirnt, gradisnt, graditnt, gradiunt, gradivnt, gradiwnt, gradixnt, gradiynt,
  gradiznt, gradjent, gradkent, gradlent, gradment, gradnent, gradoent, gradpent, gradqent, gradrent, gradsent,
  gradtent, graduent, gradvent, gradwent, gradxent, gradyent, gradzent, graeient, grafient, gragient, grahient,
  graident, graient, graiient, grajient, grakient, gralient, gramient, granient, graoient, grapient, graqient, grarient,
  grasient, gratient, grauient, gravient, grawient, graxient, grayient, grazient, grbdient, grcdient, grdaient,
  grddient, grdient, gredient, grfdient, grgdient, grhdient, gridient, grjdient, grkdient, grldient, grmdient, grndient,
  grodient, grpdient, grqdient, grradient, grrdient, grsdient, grtdient, grudient, grvdient, grwdient, grxdient,
  grydient, grzdient, gsadient, gtadient, guadient, gvadient, gwadient, gxadient, gyadient, gzadient, hradient,
  iradient, jradient, kradient, lradient, mradient, nradient, oradient, pradient, qradient, radient, rgadient, rradient,
  sradient, tradient, uradient, vradient, wradient, xradient, yradient, zradient
}; };
template <class T>
concept NoSlipOfGradient = requires {
  T::aradient; T::bradient; T::cradient; T::dradient; T::eradient; T::fradient; T::gaadient; T::gadient; T::gardient;
  T::gbadient; T::gcadient; T::gdadient; T::geadient; T::gfadient; T::ggadient; T::ggradient; T::ghadient; T::giadient;
  T::gjadient; T::gkadient; T::gladient; T::gmadient; T::gnadient; T::goadient; T::gpadient; T::gqadient; T::graadient;
  T::graaient; T::grabient; T::gracient; T::gradaent; T::gradbent; T::gradcent; T::graddent; T::graddient; T::gradeent;
  T::gradeint; T::gradent; T::gradfent; T::gradgent; T::gradhent; T::gradiant; T::gradibnt; T::gradicnt; T::gradidnt;
  T::gradieat; T::gradiebt; T::gradiect; T::gradiedt; T::gradieent; T::gradieet; T::gradieft; T::gradiegt; T::gradieht;
  T::gradieit; T::gradiejt; T::gradiekt; T::gradielt; T::gradiemt; T::gradien; T::gradiena; T::gradienb; T::gradienc;
  T::gradiend; T::gradiene; T::gradienf; T::gradieng; T::gradienh; T::gradieni; T::gradienj; T::gradienk; T::gradienl;
  T::gradienm; T::gradienn; T::gradiennt; T::gradieno; T::gradienp; T::gradienq; T::gradienr; T::gradiens; T::gradientt;
  T::gradienu; T::gradienv; T::gradienw; T::gradienx; T::gradieny; T::gradienz; T::gradieot; T::gradiept; T::gradieqt;
  T::gradiert; T::gradiest; T::gradiet; T::gradietn; T::gradiett; T::gradieut; T::gradievt; T::gradiewt; T::gradiext;
  T::gradieyt; T::gradiezt; T::gradifnt; T::gradignt; T::gradihnt; T::gradiient; T::gradiint; T::gradijnt; T::gradiknt;
  T::gradilnt; T::gradimnt; T::gradinet; T::gradinnt; T::gradint; T::gradiont; T::gradipnt; T::gradiqnt; T::gradirnt;
  T::gradisnt; T::graditnt; T::gradiunt; T::gradivnt; T::gradiwnt; T::gradixnt; T::gradiynt; T::gradiznt; T::gradjent;
  T::gradkent; T::gradlent; T::gradment; T::gradnent; T::gradoent; T::gradpent; T::gradqent; T::gradrent; T::gradsent;
  T::gradtent; T::graduent; T::gradvent; T::gradwent; T::gradxent; T::gradyent; T::gradzent; T::graeient; T::grafient;
  T::gragient; T::grahient; T::graident; T::graient; T::graiient; T::grajient; T::grakient; T::gralient; T::gramient;
  T::granient; T::graoient; T::grapient; T::graqient; T::grarient; T::grasient; T::gratient; T::grauient; T::gravient;
  T::grawient; T::graxient; T::grayient; T::grazient; T::grbdient; T::grcdient; T::grdaient; T::grddient; T::grdient;
  T::gredient; T::grfdient; T::grgdient; T::grhdient; T::gridient; T::grjdient; T::grkdient; T::grldient; T::grmdient;
  T::grndient; T::grodient; T::grpdient; T::grqdient; T::grradient; T::grrdient; T::grsdient; T::grtdient; T::grudient;
  T::grvdient; T::grwdient; T::grxdient; T::grydient; T::grzdient; T::gsadient; T::gtadient; T::guadient; T::gvadient;
  T::gwadient; T::gxadient; T::gyadient; T::gzadient; T::hradient; T::iradient; T::jradient; T::kradient; T::lradient;
  T::mradient; T::nradient; T::oradient; T::pradient; T::qradient; T::radient; T::rgadient; T::rradient; T::sradient;
  T::tradient; T::uradient; T::vradient; T::wradient; T::xradient; T::yradient; T::zradient;
};
template <class T>
concept AliasOfGradient =
  requires(Backward& op) { T::Gradient(op); } ||
  requires(Backward& op) { T::backward(op); } ||
  requires(Backward& op) { T::grad(op); } ||
  requires(Backward& op) { T::gradient_(op); } ||
  requires(Backward& op) { T::gradients(op); } ||
  requires(Backward& op) { T::hasGradient(op); } ||
  requires(Backward& op) { T::has_gradient(op); } ||
  requires(Backward& op) { T::isGradient(op); } ||
  requires(Backward& op) { T::is_gradient(op); } ||
  requires(Backward& op) { T::kGradient(op); };

struct SlipsOfPasses { enum {
  aasses, apsses, asses, basses, casses, dasses, easses, fasses, gasses, hasses, iasses, jasses, kasses, lasses, nasses,
  oasses, paases, paasses, pabses, pacses, padses, paeses, pafses, pagses, pahses, paises, pajses, pakses, palses,
  pamses, panses, paoses, papses, paqses, pasaes, pasbes, pasces, pasdes, pasees, pases, pasess, pasfes, pasges, pashes,
  pasies, pasjes, paskes, pasles, pasmes, pasnes, pasoes, paspes, pasqes, pasres, passas, passbs, passcs, passds, passe,
  passea, passeb, passec, passee, passees, passef, passeg, passeh, passei, passej, passek, passel, passem, passen,
  passeo, passep, passeq, passess, passet, passeu, passev, passew, passex, passey, passez, passfs, passgs, passhs,
  passis, passjs, passks, passls, passms, passns, passos, passps, passqs, passrs, passs, passse, passses, passss,
  passts, passus, passvs, passws, passxs, passys, passzs, pasues, pasves, paswes, pasxes, pasyes, paszes, patses,
  pavses, pawses, paxses, payses, pazses, pbsses, pcsses, pdsses, pesses, pfsses, pgsses, phsses, pisses, pjsses,
  pksses, plsses, pmsses, pnsses, posses, ppasses, ppsses, pqsses, prsses, psases, psses, pssses, ptsses, pusses,
  pvsses, pwsses, pxsses, pysses, pzsses, qasses, rasses, sasses, tasses, uasses, vasses, wasses, xasses, yasses, zasses
}; };
template <class T>
concept NoSlipOfPasses = requires {
  T::aasses; T::apsses; T::asses; T::basses; T::casses; T::dasses; T::easses; T::fasses; T::gasses; T::hasses;
  T::iasses; T::jasses; T::kasses; T::lasses; T::nasses; T::oasses; T::paases; T::paasses; T::pabses; T::pacses;
  T::padses; T::paeses; T::pafses; T::pagses; T::pahses; T::paises; T::pajses; T::pakses; T::palses; T::pamses;
  T::panses; T::paoses; T::papses; T::paqses; T::pasaes; T::pasbes; T::pasces; T::pasdes; T::pasees; T::pases;
  T::pasess; T::pasfes; T::pasges; T::pashes; T::pasies; T::pasjes; T::paskes; T::pasles; T::pasmes; T::pasnes;
  T::pasoes; T::paspes; T::pasqes; T::pasres; T::passas; T::passbs; T::passcs; T::passds; T::passe; T::passea;
  T::passeb; T::passec; T::passee; T::passees; T::passef; T::passeg; T::passeh; T::passei; T::passej; T::passek;
  T::passel; T::passem; T::passen; T::passeo; T::passep; T::passeq; T::passess; T::passet; T::passeu; T::passev;
  T::passew; T::passex; T::passey; T::passez; T::passfs; T::passgs; T::passhs; T::passis; T::passjs; T::passks;
  T::passls; T::passms; T::passns; T::passos; T::passps; T::passqs; T::passrs; T::passs; T::passse; T::passses;
  T::passss; T::passts; T::passus; T::passvs; T::passws; T::passxs; T::passys; T::passzs; T::pasues; T::pasves;
  T::paswes; T::pasxes; T::pasyes; T::paszes; T::patses; T::pavses; T::pawses; T::paxses; T::payses; T::pazses;
  T::pbsses; T::pcsses; T::pdsses; T::pesses; T::pfsses; T::pgsses; T::phsses; T::pisses; T::pjsses; T::pksses;
  T::plsses; T::pmsses; T::pnsses; T::posses; T::ppasses; T::ppsses; T::pqsses; T::prsses; T::psases; T::psses;
  T::pssses; T::ptsses; T::pusses; T::pvsses; T::pwsses; T::pxsses; T::pysses; T::pzsses; T::qasses; T::rasses;
  T::sasses; T::tasses; T::uasses; T::vasses; T::wasses; T::xasses; T::yasses; T::zasses;
};
template <class T>
concept AliasOfPasses =
  requires { PassList(typename T::Passes()); } ||
  requires { PassList(typename T::hasPasses()); } ||
  requires { PassList(typename T::has_passes()); } ||
  requires { PassList(typename T::isPasses()); } ||
  requires { PassList(typename T::is_passes()); } ||
  requires { PassList(typename T::kPasses()); } ||
  requires { PassList(typename T::masses()); } ||
  requires { PassList(typename T::parses()); } ||
  requires { PassList(typename T::pass()); } ||
  requires { PassList(typename T::passed()); } ||
  requires { PassList(typename T::passer()); } ||
  requires { PassList(typename T::passes_()); } ||
  requires { PassList(typename T::pastes()); } ||
  requires { PassList(typename T::pauses()); };

struct SlipsOfName { enum {
  ame, anme, naame, nae, naem, namee, namme, nmae, nme, nname
}; };
template <class T>
concept NoSlipOfName = requires {
  T::ame; T::anme; T::naame; T::nae; T::naem; T::namee; T::namme; T::nmae; T::nme; T::nname;
};

struct SlipsOfSignature { enum {
  ignature, isgnature, sginature, sgnature, siganture, sigature, siggnature, signaature, signatre, signatrue,
  signatture, signatue, signatuer, signatur, signaturee, signaturre, signatuure, signaure, signautre, signnature,
  signtaure, signture, siignature, sinature, singature, ssignature
}; };
template <class T>
concept NoSlipOfSignature = requires {
  T::ignature; T::isgnature; T::sginature; T::sgnature; T::siganture; T::sigature; T::siggnature; T::signaature;
  T::signatre; T::signatrue; T::signatture; T::signatue; T::signatuer; T::signatur; T::signaturee; T::signaturre;
  T::signatuure; T::signaure; T::signautre; T::signnature; T::signtaure; T::signture; T::siignature; T::sinature;
  T::singature; T::ssignature;
};

struct SlipsOfInfer { enum {
  ifer, ifner, iinfer, inefr, iner, infe, infeer, inferr, inffer, infre, innfer, nfer, nifer
}; };
template <class T>
concept NoSlipOfInfer = requires {
  T::ifer; T::ifner; T::iinfer; T::inefr; T::iner; T::infe; T::infeer; T::inferr; T::inffer; T::infre; T::innfer;
  T::nfer; T::nifer;
};

struct SlipsOfBind { enum {
  bbind, bidn, biind, bindd, binnd, bnd, bnid, ibnd
}; };
template <class T>
concept NoSlipOfBind = requires {
  T::bbind; T::bidn; T::biind; T::bindd; T::binnd; T::bnd; T::bnid; T::ibnd;
};

struct SlipsOfCompute { enum {
  ccompute, cmopute, cmpute, commpute, comppute, compte, comptue, compue, compuet, comput, computee, computte, compuute,
  comupte, comute, coompute, copmute, copute, ocmpute, ompute
}; };
template <class T>
concept NoSlipOfCompute = requires {
  T::ccompute; T::cmopute; T::cmpute; T::commpute; T::comppute; T::compte; T::comptue; T::compue; T::compuet; T::comput;
  T::computee; T::computte; T::compuute; T::comupte; T::comute; T::coompute; T::copmute; T::copute; T::ocmpute;
  T::ompute;
};

}  // namespace runnel::detail::near_misses
// clang-format on
